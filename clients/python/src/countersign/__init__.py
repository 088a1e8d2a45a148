"""A client for `countersign serve`. It holds no rules: the server decides everything."""

from ._async_client import AsyncCountersign, AsyncTurn
from ._client import Countersign, Turn
from ._errors import ApiError, CountersignError, NoReply

__all__ = ["ApiError", "AsyncCountersign", "AsyncTurn", "Countersign", "CountersignError", "NoReply", "Turn"]
