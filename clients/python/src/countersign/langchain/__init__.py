"""LangChain and LangGraph. A hold is an interrupt, and only the ledger approves: a resume value is not read."""

from ._governed import Governed, TurnSource, approval_of, atools, awith_files, tool_node, tools, with_files

__all__ = ["Governed", "TurnSource", "approval_of", "atools", "awith_files", "tool_node", "tools", "with_files"]
