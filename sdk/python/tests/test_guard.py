import asyncio
import inspect
import json
import pickle
import subprocess
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pytest
from conftest import AGENT, approve, desk

from assent import AssentError, Client, Denied, NeedsReview, Review, State, current_permit, new_id, resume


def test_frameworks_can_still_read_the_function(client: Client) -> None:
    async def echo(text: str, *, times: int = 2) -> str:
        """Repeats text."""
        return text * times

    guarded = client.guard(actor=AGENT)(echo)
    assert inspect.signature(guarded) == inspect.signature(echo)
    assert (guarded.__name__, guarded.__doc__) == ("echo", "Repeats text.")
    assert inspect.iscoroutinefunction(guarded)
    assert asyncio.run(guarded("a")) == "aa"
    assert asyncio.run(guarded("b", times=1)) == "b", "a second loop shares the client"


def test_every_kind_of_parameter_is_verified_with_its_default(client: Client) -> None:
    class Bank:
        @client.guard(actor=AGENT, resource="invoice", unverified=["context"], on_review=approve)
        def pay(self, invoice: str, /, amount: int = 5, *rest: int, context: object, **more: int) -> Any:
            return invoice, amount, rest, context, more, current_permit().review.call

    *got, call = Bank().pay("invoice-1", context=sys, tip=1)
    assert got == ["invoice-1", 5, (), sys, {"tip": 1}]
    assert (call.resource, json.loads(call.args_json)) == ("invoice-1", {"amount": 5, "rest": [], "tip": 1})
    with pytest.raises(AssentError, match="no permit"):
        current_permit()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ('{"account": "a"}', "lacks amount"),
        ('{"account": "a", "amount": 1, "memo": ""}', "has memo"),
        ('{"account": "b", "amount": 1}', "no longer fit"),
    ],
)
def test_edit_that_does_not_fit_the_function_runs_nothing(client: Client, edit: str, message: str) -> None:
    @client.guard(actor=AGENT, resource=lambda args: args["account"], on_review=lambda r: desk("approve", r.id, edit))
    def pay(account: str, amount: int = 9999) -> None:
        pytest.fail("the effect ran")

    with pytest.raises(AssentError, match=message):
        pay("a", 1)


def test_same_call_after_approval_runs_once(client: Client) -> None:
    @client.guard(actor=AGENT, wait=0)
    def pay(memo: str) -> str:
        return current_permit().request_id

    memo = new_id()
    with pytest.raises(NeedsReview, match="send the same call once it is approved") as waiting:
        pay(memo)
    approve(waiting.value.review)
    assert pay(memo) == waiting.value.request_id
    with pytest.raises(NeedsReview):
        pay(memo)


def test_approval_outlasts_a_cancelled_wait_and_an_error(client: Client) -> None:
    reviews, states = [], iter([State({}), None, State({})])

    def cancel(review: Review) -> None:
        reviews.append(review)
        asyncio.current_task().cancel()

    @client.guard(actor=AGENT, state=lambda _: next(states), on_review=cancel)
    async def pay(memo: str) -> str:
        return current_permit().review.id

    memo = new_id()
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(pay(memo))
    approve(reviews[0])
    with pytest.raises(AssentError, match="read the state"):
        asyncio.run(pay(memo))
    assert asyncio.run(pay(memo)) == reviews[0].id


RESUME = """
import assent, sys
@assent.Client().guard(actor=assent.Actor("ignored"))
def pay(amount, password): print(repr(amount), password)
assent.resume(pay, sys.stdin.read())
"""


def test_another_process_resumes_an_edited_call_once(client: Client) -> None:
    @client.guard(actor=AGENT, wait=0)
    def pay(amount: Decimal, password: str) -> None:
        pytest.fail("the effect ran")

    with pytest.raises(NeedsReview) as raised:
        pay(Decimal("240.10"), "hunter2")
    waiting = pickle.loads(pickle.dumps(raised.value))
    assert str(waiting) == str(raised.value)
    desk("approve", waiting.review.id, waiting.review.call.args_json.replace("240.1", "99.9"))
    printed = subprocess.check_output([sys.executable, "-I", "-c", RESUME], input=waiting.handle, text=True)
    assert printed == "Decimal('99.9') hunter2\n"
    with pytest.raises(Denied, match="already_used"):
        resume(pay, waiting.handle)
    with pytest.raises(ValueError, match="is for pay, not echo"):
        resume(client.guard(actor=AGENT, tool="echo")(pay.__wrapped__), waiting.handle)


def test_method_resumes_with_its_unverified_parameters(client: Client) -> None:
    class Bank:
        @client.guard(actor=AGENT, unverified=["context"], wait=0, on_review=approve)
        async def pay(self, memo: str, context: int) -> Any:
            return self, context

    bank = Bank()
    with pytest.raises(NeedsReview) as waiting:
        asyncio.run(bank.pay(new_id(), 1))
    with pytest.raises(TypeError, match="context"):
        resume(bank.pay, waiting.value.handle)
    assert asyncio.run(resume(bank.pay, waiting.value.handle, context=2)) == (bank, 2)


def test_function_that_cannot_be_guarded_is_refused_at_once(client: Client) -> None:
    def lazy() -> Iterator[int]:
        yield 1

    with pytest.raises(TypeError, match="generator"):
        client.guard(actor=AGENT)(lazy)
    with pytest.raises(TypeError, match="no parameter named bill"):
        client.guard(actor=AGENT, resource="bill")(lambda invoice: None)
