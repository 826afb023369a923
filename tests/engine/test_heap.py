import random

import pytest

from scheduler_core.queue import QueuedPod
from scheduler_core.queue.heap import Heap


@pytest.mark.parametrize("out_of_order", [0, 0.1, 1])
def test_pods_leave_in_the_order_of_their_keys_however_they_came(out_of_order):
    chance, heap, held, gone = random.Random(1), Heap(lambda entry: (entry.timestamp,)), [], []
    for number in range(3000):
        if not held or chance.random() < 0.55:
            entry = gone.pop() if gone and chance.random() < 0.5 else QueuedPod(None, 0, number)
            entry.timestamp = chance.randrange(number + 1) if chance.random() < out_of_order else number // 3
            heap.add(entry)
            held.append(entry)
            held.sort(key=lambda entry: entry.timestamp)
        else:
            gone.append(held.pop(chance.choice([0, chance.randrange(len(held))])))
            heap.discard(gone[-1])
        assert heap.peek() is (held[0] if held else None)
        if number % 100 == 0:
            assert list(heap) == held
