from numba.core.caching import _CacheLocator

from halocline.compiling import compiled


def test_a_loop_runs_where_no_folder_can_hold_its_cache(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)

    @compiled()
    def double(value):
        return 2 * value

    assert double(21) == 42
    assert double.stats.cache_path is None
