import threading

from threadpoolctl import threadpool_info, threadpool_limits

from halocline.parallel import map_blocks


def test_blocks_come_back_in_order_though_the_first_finishes_last():
    second_done = threading.Event()

    def work(block):
        second_done.set() if block else second_done.wait(10)
        return block

    assert list(map_blocks(work, range(5), workers=2)) == list(range(5))


def test_blocks_are_not_read_far_ahead():
    source = iter(range(1000))
    next(map_blocks(abs, source, workers=2))
    assert next(source) == 3


def test_blas_has_one_thread_while_blocks_run_and_its_own_count_afterwards():
    def counts(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        assert list(map_blocks(counts, range(2), workers=2)) == [{1}, {1}]
        assert max(counts()) == 2
