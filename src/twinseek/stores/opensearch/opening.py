"""Finding the index behind a name, or creating it.

The name is an alias. Writes demand one, so a write that follows a drop fails instead of creating a bare index.
"""

from collections.abc import Callable

from ...errors import InvalidInput, SettingsMismatch, StoreError
from .. import refusals
from ..protocol import Settings
from .cluster import Cluster, Json, reason
from .layout import FORMAT_VERSION, INDEX_SETTINGS, MAPPING
from .state import State, find_state, replace_state

FIRST_ANSWER_SECONDS = 10


def open_index(cluster: Cluster, initial: Callable[[], Settings] | None) -> None:
    found = find_index(cluster)
    if not found and initial:
        _create(cluster, initial())
        found = find_index(cluster)
    if not found:
        raise refusals.not_found(cluster.location)
    _, index = found
    shards = index["settings"]["index"]["number_of_shards"]
    if (given := cluster.address.parameters.get("shards", shards)) != shards:
        raise SettingsMismatch(
            f"{cluster.location} was built with {shards} shards, not {given}; omit shards=, or copy it to a new index"
        )
    if not find_state(cluster):  # anyone can finish what a creator began
        replace_state(cluster, State.loads(index["mappings"]["_meta"]["twinseek"]["initial"]), None)


def find_index(cluster: Cluster) -> tuple[str, Json] | None:
    """The name and description of the index behind the alias."""
    answer = cluster.request("GET", cluster.path, expect=[404], seconds=FIRST_ANSWER_SECONDS)
    if answer.get("status") == 404:
        return None
    if not (answer and all(isinstance(index, dict) and "mappings" in index for index in answer.values())):
        raise cluster.not_opensearch()
    (name, index), *others = answer.items()
    own = index["mappings"].get("_meta", {}).get("twinseek")
    if others or not own:
        raise InvalidInput(f"{cluster.location} is not a twinseek index; give a name that is free")
    if name == cluster.address.name:
        raise InvalidInput(f"{cluster.location} is the index behind a twinseek name; open it by an alias")
    if own["format"] != FORMAT_VERSION:
        raise refusals.other_version(cluster.location, "format", own["format"], FORMAT_VERSION)
    return name, index


def _create(cluster: Cluster, settings: Settings) -> None:
    """Asking for the k-NN plugin is the one test of it that needs no rights on the cluster as a whole."""
    knn = "knn" not in cluster.address.parameters
    error = _put(cluster, State(settings, knn))
    if error and knn and "unknown setting [index.knn]" in reason(error):
        error = _put(cluster, State(settings, False))
    if error and not find_index(cluster):
        raise StoreError(f"cannot create {cluster.location} ({reason(error)})")


def _put(cluster: Cluster, state: State) -> Json | None:
    parameters = cluster.address.parameters
    settings = INDEX_SETTINGS | {"number_of_shards": parameters.get("shards", 1)}
    if "replicas" in parameters:
        settings["number_of_replicas"] = parameters["replicas"]
    else:
        settings["auto_expand_replicas"] = "0-1"
    body = {
        "aliases": {cluster.address.name: {}},
        "settings": settings | ({"knn": True} if state.knn else {}),
        "mappings": MAPPING | {"_meta": {"twinseek": {"format": FORMAT_VERSION, "initial": state.dumps()}}},
    }
    return cluster.request("PUT", f"{cluster.path}.twinseek", body, expect=[400]).get("error")
