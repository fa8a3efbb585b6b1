"""A one-node LangGraph chat, over whichever checkpointer it is given."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages

# How many messages there are, and what the last one says.
Summary = tuple[int, str]


def _add_all(messages: Any, writes: Sequence[Any]) -> Any:
    return add_messages(messages, [message for write in writes for message in write])


class Plain(TypedDict):
    messages: Annotated[list[Any], add_messages]


class Delta(TypedDict):
    messages: Annotated[list[Any], DeltaChannel(_add_all)]


class Transcript(TypedDict):
    messages: Annotated[list[Any], TranscriptChannel]


_STATES: dict[str, Any] = {"add_messages": Plain, "DeltaChannel": Delta, "TranscriptChannel": Transcript}


def _reply(state: Any) -> Any:
    return {"messages": [AIMessage(state["messages"][-1].content[::-1])]}


def _summary(state: Any) -> Summary:
    return len(state["messages"]), state["messages"][-1].content


class Chat:
    def __init__(self, channel: str, new_saver: Callable[[], Any]) -> None:
        self._builder = StateGraph(_STATES[channel]).add_node("reply", _reply).add_edge(START, "reply")
        self._new_saver = new_saver
        self._graph: Any = self._builder.compile(new_saver())

    def turn(self, thread: str, text: str) -> Summary:
        return _summary(self._graph.invoke({"messages": [HumanMessage(text)]}, _config(thread)))

    async def aturn(self, thread: str, text: str) -> Summary:
        return _summary(await self._graph.ainvoke({"messages": [HumanMessage(text)]}, _config(thread)))

    def read_cold(self, thread: str) -> Summary:
        """As a worker that is connected, and has never seen the thread."""
        self._graph.checkpointer = self._new_saver()
        return _summary(self._graph.get_state(_config(thread)).values)


def _config(thread: str) -> Any:
    return {"configurable": {"thread_id": thread}}
