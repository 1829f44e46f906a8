"""The networks run without TensorFloat-32, and other users of torch keep their settings."""

import pytest
import torch

from noduletype.model.networks.device import full_precision


def tf32_is_allowed():
    """Return whether convolutions and matrix products may use it."""
    if hasattr(torch.backends.cudnn, "conv"):
        return [part.fp32_precision == "tf32" for part in (torch.backends.cudnn.conv, torch.backends.cuda.matmul)]
    return [torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32]


@pytest.fixture(params=[True, False])
def others_allow_it(request):
    torch.backends.cuda.matmul.allow_tf32 = request.param
    yield request.param
    torch.backends.cuda.matmul.allow_tf32 = False


def test_tf32_is_off_inside_and_restored_even_after_an_error(others_allow_it):
    inside = []

    def fail():
        with full_precision():
            inside.extend(tf32_is_allowed())
            raise MemoryError

    with pytest.raises(MemoryError):
        fail()
    assert inside == [False, False]
    assert tf32_is_allowed() == [True, others_allow_it]
    assert torch.backends.cudnn.allow_tf32
    assert torch.backends.cuda.matmul.allow_tf32 == others_allow_it
