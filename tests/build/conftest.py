import pytest

from tests.build.index import index  # noqa: F401
from tests.sources.making import need_sandbox


@pytest.fixture(params=[False, True], ids=["open", "sandbox"])
def sandbox(request):
    if request.param:
        need_sandbox()
    return request.param
