"""Embedding and reranking beside sentence-transformers."""

from .. import models


def run(workload):
    return models.run(list(workload.texts(200)), workload.queries)
