import os
from contextlib import closing

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hintgate.infra.models.runtime import Runtime


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system has no affinity mask")
def test_the_pools_fit_the_cores_that_the_process_may_use_not_the_hosts(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    with threadpool_limits(2, "blas"), closing(Runtime(None)) as runtime:
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        assert (runtime.lanes, runtime.threads_per_lane, blas <= {1}) == (1, 1, True)
