"""Greenlets that compute and switch for ever."""

from greenlet import getcurrent, greenlet


def work():
    while True:
        sum(n * n for n in range(1000))
        getcurrent().parent.switch()


workers = [greenlet(work) for _ in range(8)]
while True:
    for worker in workers:
        worker.switch()
