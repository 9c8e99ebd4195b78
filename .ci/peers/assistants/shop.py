"""What the shop assistants decide, in place of a model. ../node/shop.js follows the same rules.

To each message, the assistant does this:

    Where is order N?  calls lookup(order=N), then says "Order N is on its way."
    Who carries it?    names the carrier, which only the earlier result of `lookup` holds
    Refund it          calls refund(order=N), which needs approval, then says whether it ran
    Show the map       calls show_map(), which only the client could run, and says nothing
    Break              fails inside the stream with "planted failure"
"""

import json
import re
from dataclasses import dataclass


@dataclass
class Call:
    tool: str
    args: dict[str, str]


def lookup(order: str) -> str:
    """Finds an order."""
    return json.dumps({"order": order, "carrier": "Owl Post"})


def refund(order: str) -> str:
    """Pays an order back."""
    return json.dumps({"refunded": order})


def decide(said: str, results: list[str], *, has_new_result: bool) -> str | Call:
    """The next move, given the user's last message and every tool result in the history."""
    found = [json.loads(result) for result in results if "carrier" in result]
    if said == "Break":
        raise RuntimeError("planted failure")
    if said == "Show the map":
        return Call("show_map", {})
    if number := re.search(r"\d+", said):
        return f"Order {number[0]} is on its way." if has_new_result else Call("lookup", {"order": number[0]})
    if not found:
        return "Which order do you mean?"
    if said != "Refund it":
        return f"{found[-1]['carrier']} carries it."
    if not has_new_result:
        return Call("refund", {"order": found[-1]["order"]})
    return "It is refunded." if '"refunded"' in results[-1] else "I left it as it is."


def pieces(text: str) -> list[str]:
    """The text as a model would stream it."""
    return [text[start : start + 5] for start in range(0, len(text), 5)]
