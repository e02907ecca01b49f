import asyncio
import threading

import pytest

from tests.samples import WordEmbedder

SHOP = [
    {"id": "pci", "text": "Card numbers are tokenized for PCI-DSS.", "metadata": {"team": "payments", "year": 2024}},
    {"id": "declined", "text": "Error PAY-4012: the card was refused.", "metadata": {"team": "payments", "year": 2021}},
    {"id": "gift", "title": "Gifts", "text": "A gift card lasts a year.", "metadata": {"team": "shop", "year": 2023}},
    {"id": "parcel", "text": "Parcels leave the warehouse daily.", "metadata": {"team": "shipping"}},
]


class Gate(WordEmbedder):
    """Once closed, it embeds only when the event loop opens it, which a blocked loop cannot do."""

    def __init__(self):
        super().__init__()
        self.reached, self.opened = threading.Event(), threading.Event()
        self.opened.set()

    def embed_queries(self, texts):
        self.reached.set()
        assert self.opened.wait(10), "the event loop is blocked"
        return super().embed_queries(texts)

    def run(self, call):
        """The result of `await call()`, which must embed something."""

        async def both():
            task = asyncio.ensure_future(call())
            while not (self.reached.is_set() or task.done()):
                await asyncio.sleep(0.001)
            self.opened.set()
            return await task

        self.reached.clear()
        self.opened.clear()
        result = asyncio.run(both())
        assert self.reached.is_set()
        return result


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
def shop(new_index, gate):
    return new_index(SHOP, model=gate)
