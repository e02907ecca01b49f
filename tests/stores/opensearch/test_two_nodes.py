"""Two nodes, two shards, one replica: a node is killed during writes and searches."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from tests.samples import corpus, ids
from twinseek import Index
from twinseek.errors import StoreError
from twinseek.stores.opensearch import cluster, searching
from twinseek.stores.opensearch.address import Address
from twinseek.stores.opensearch.cluster import Cluster, tries

SCRIPT = Path(__file__).parents[3] / "scripts" / "opensearch-node"
VECTOR = np.ones(16)
BATCH = 20


def free_ports(number):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(number)]


@pytest.fixture
def nodes():
    """The URL of both nodes, and the process of the one that does not manage the cluster."""
    if not (Path(os.environ.get("TWINSEEK_TEST_SERVERS", "/nowhere")) / "opensearch").is_dir():
        reason = "TWINSEEK_TEST_SERVERS holds no OpenSearch to start"
        (pytest.fail if os.environ.get("TWINSEEK_TEST_SKIP_NOTHING") else pytest.skip)(reason)
    folder = Path(tempfile.mkdtemp(dir="/tmp"))  # the nodes may run as a user who cannot enter pytest's folders
    folder.chmod(0o755)
    ports, processes = free_ports(4), []
    environment = os.environ | {"OPENSEARCH_JAVA_OPTS": "-Xms256m -Xmx256m -XX:TieredStopAtLevel=1"}
    try:
        for number, roles in enumerate(["cluster_manager,data", "data"]):
            settings = [f"node.name=n{number}", f"node.roles={roles}", "cluster.initial_cluster_manager_nodes=n0"]
            settings += [f"http.port={ports[number]}", f"transport.port={ports[number + 2]}"]
            settings += [f"discovery.seed_hosts=127.0.0.1:{ports[2]}"]
            processes.append(subprocess.Popen([SCRIPT, folder / f"n{number}", *settings], env=environment))
        for port in ports[:2]:
            wait_for(f"opensearch+http://127.0.0.1:{port}/any", "wait_for_nodes=2")
        yield f"opensearch+http://127.0.0.1:{ports[0]},127.0.0.1:{ports[1]}", processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()
        shutil.rmtree(folder)


def wait_for(url, condition):
    server = Cluster(Address.parse(url))
    for _ in tries(600):
        with suppress(StoreError):
            server.send("GET", f"/_cluster/health?{condition}")
            return server.close()
    pytest.fail(f"the cluster never met {condition}")


def test_nothing_acknowledged_is_lost_and_no_partial_result_passes(nodes, monkeypatch):
    url, doomed = nodes
    index = Index(f"{url}/replicated?shards=2&replicas=1", model=None)
    fragile = Index(f"{url}/fragile?shards=2&replicas=0", model=None)
    wait_for(index.location, "wait_for_status=green")
    shards = index.store.cluster.request("GET", "/replicated/_search_shards")["shards"]
    assert len({copy["node"] for copies in shards for copy in copies if copy["primary"]}) == 2  # so one is lost
    fragile.add(corpus(BATCH))
    acknowledged, searched, over = [], [], threading.Event()

    def write():
        for number in count():
            documents = [document | {"text": "kettle"} for document in corpus(BATCH, number, prefix=f"b{number}-")]
            index.add(documents)
            acknowledged.extend(document["id"] for document in documents)
            if over.is_set():
                return

    def search(mode):
        while not over.is_set():
            expected = set(acknowledged)
            assert expected <= set(ids(index.search("kettle", k=5000, depth=5000, vector=VECTOR, mode=mode)))
            searched.append(mode)

    def make_progress(work):
        writes, searches = len(acknowledged) + 5 * BATCH, len(searched) + 10
        for _ in tries(300, longest_pause=0.05):
            if any(job.done() for job in work) or (len(acknowledged) >= writes and len(searched) >= searches):
                return
        pytest.fail("the writes or the searches stand still")

    with ThreadPoolExecutor(3) as pool:
        work = [pool.submit(write), pool.submit(search, "sparse"), pool.submit(search, "dense")]
        try:
            make_progress(work)
            doomed.kill()
            make_progress(work)
        finally:
            over.set()
    for job in work:
        job.result()
    assert ids(index.get(acknowledged)) == acknowledged
    assert (len(index), index.check()) == (len(acknowledged), [])

    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)  # the index without replicas has lost a shard for good
    with pytest.raises(StoreError, match="try again when the cluster is healthy"):
        fragile.search("kettle", vector=VECTOR)
    with pytest.raises(StoreError, match="partial answer, from 1 of 2 shards"):
        searching.search(fragile.store.cluster, searching.counting({"match_all": {}}))
