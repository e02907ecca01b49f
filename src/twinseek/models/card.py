"""How a model is to be used, according to its own files."""

import re
from dataclasses import dataclass
from typing import Any

from ..errors import ModelError
from .files import TOKENIZER, WEIGHTS, ModelFiles

LONGEST_SEQUENCE = 8192  # attention's cost is quadratic, so longer texts are read in parts
ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "silu", "relu")
_SEARCH_INSTRUCTION = "Represent this sentence for searching relevant passages: "
# Families that state their query and passage prompts only in prose.
_PROMPTS = {
    r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en|mxbai-embed-large": (_SEARCH_INSTRUCTION, ""),
    r"bge-(small|base|large)-zh": ("为这个句子生成表示以用于检索相关文章：", ""),
    r"nomic-embed-text|modernbert-embed": ("search_query: ", "search_document: "),
}


def family_prompts(name: str) -> tuple[str, str]:
    """The query and passage prompts that a model's name implies."""
    return next((prompts for family, prompts in _PROMPTS.items() if re.search(family, name.lower())), ("", ""))


@dataclass(frozen=True)
class Card:
    files: ModelFiles
    config: dict[str, Any]
    modules: tuple[str, ...]
    pooling: str
    pools_prompt: bool
    lower_case: bool
    max_tokens: int
    query_prompt: str
    passage_prompt: str

    @property
    def activation(self) -> str:
        return self.config.get("hidden_activation") or self.config.get("hidden_act", "gelu")

    @property
    def family(self) -> str | None:
        return self.config.get("model_type")

    def require_role(self, reranks: bool) -> None:
        labels = self.config.get("num_labels", len(self.config.get("id2label", "01")))
        if reranks and not (self.files.is_classifier and labels == 1):
            raise ModelError(f"{self.files.name} is not a cross-encoder that gives one score; name a reranking model")
        if not reranks and self.files.is_classifier and "Pooling" not in self.modules:
            raise ModelError(f"{self.files.name} is a cross-encoder or classifier; name an embedding model")

    def has_native_encoder(self) -> bool:
        """Whether twinseek's own runtimes compute exactly this model. If they do, its weights are fetched."""
        rope = self.config.get("rope_parameters") or {}
        if self.family == "modernbert":
            known = not self.config.get("rope_scaling") and all(
                isinstance(kind, dict) and kind.get("rope_type", "default") == "default" for kind in rope.values()
            )
        else:
            known = self.family in ("bert", "roberta", "xlm-roberta") and (
                self.config.get("position_embedding_type", "absolute") == "absolute"
            )
        return (
            known
            and not self.config.get("auto_map")
            and not self.config.get("is_decoder")
            and self.activation in ACTIVATIONS
            and self.pooling in ("cls", "mean")
            and set(self.modules) <= {"Transformer", "Pooling", "Normalize"}
            and self.files.fetch(TOKENIZER)
            and self.files.fetch(WEIGHTS)
        )


def read_card(files: ModelFiles) -> Card:
    config = files.read("config.json")
    transformer = files.read("sentence_bert_config.json")
    pooling = files.read("1_Pooling/config.json")
    limits = (
        transformer.get("max_seq_length") or files.read("tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings", LONGEST_SEQUENCE + 2) - first_position(config),
        LONGEST_SEQUENCE,
    )
    query_prompt, passage_prompt = _prompts(files)
    return Card(
        files=files,
        config=config,
        modules=tuple(module["type"].rpartition(".")[2] for module in files.read("modules.json")),
        pooling=_pooling_mode(pooling),
        pools_prompt=pooling.get("include_prompt", True),
        lower_case=transformer.get("do_lower_case", False),
        max_tokens=int(min(limit for limit in limits if limit)),
        query_prompt=query_prompt,
        passage_prompt=passage_prompt,
    )


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa counts positions from just past its padding token's id."""
    return config.get("pad_token_id", 1) + 1 if config.get("model_type") in ("roberta", "xlm-roberta") else 0


def _pooling_mode(pooling: dict[str, Any]) -> str:
    flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    modes = pooling.get("pooling_mode") or [re.sub(r"_tokens?$", "", flag) for flag in flags] or "mean"
    return modes if isinstance(modes, str) else "+".join(modes)


def _prompts(files: ModelFiles) -> tuple[str, str]:
    settings = files.read("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    if not any(prompts.values()):
        return family_prompts(files.name)
    default = prompts.get(settings.get("default_prompt_name"), "")
    passage = next((prompts[key] for key in ("document", "passage", "corpus") if prompts.get(key)), default)
    return prompts.get("query") or default, passage
