"""The shop assistant on LangGraph, with each way to ask for approval, and a graph that asks a question."""

from typing import Any, Self, override
from uuid import uuid4

import shop
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


class Model(BaseChatModel):
    @property
    @override
    def _llm_type(self) -> str:
        return "shop"

    @override
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    @override
    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        said = [message.text for message in messages if isinstance(message, HumanMessage)][-1]
        results = [str(message.text) for message in messages if isinstance(message, ToolMessage)]
        move = shop.decide(said, results, has_new_result=isinstance(messages[-1], ToolMessage))
        if isinstance(move, str):
            answer = AIMessage(move)
        else:
            answer = AIMessage("", tool_calls=[{"id": uuid4().hex, "name": move.tool, "args": move.args}])
        return ChatResult(generations=[ChatGeneration(message=answer)])


def refund(order: str) -> str:
    """Pays an order back, if the user agrees."""
    return shop.refund(order) if interrupt(f"Refund order {order}?") else "The user said no."


def ask_name(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage(f"Hello, {interrupt('What is your name?')}.")]}


tools = [shop.lookup, shop.refund]
batched = create_agent(Model(), tools, middleware=[HumanInTheLoopMiddleware({"refund": True})])
per_call = create_agent(
    Model(), tools, middleware=[HumanInTheLoopMiddleware({"refund": True}, interrupt_mode="per_call")]
)
in_tool = create_agent(Model(), [shop.lookup, refund])
question = StateGraph(MessagesState).add_node(ask_name).add_edge(START, "ask_name").compile()
