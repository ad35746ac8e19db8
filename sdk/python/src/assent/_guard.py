"""A tool function, as calls."""

import functools
import hashlib
import inspect
import json
import logging
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from assent._call import Actor, Args, Call, Permit, State, new_id, to_message
from assent._connection import Connection
from assent._errors import Denied, EffectError
from assent._io import IO, Asyncio, Blocking, finish
from assent._request import OnReview, ReadState, Request
from assent.v1.review_pb2 import Review

T = TypeVar("T")

_MOST_PENDING = 1000


class Parameters:
    """Turns a function's arguments into one flat dict, and back."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._signature = inspect.signature(function)
        every = self._signature.parameters.values()
        self._extra = next((p.name for p in every if p.kind is p.VAR_KEYWORD), None)
        self.names = [p.name for p in every if p.name != self._extra]

    def flatten(self, args: tuple[Any, ...], kwargs: Args) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        extra = bound.arguments.pop(self._extra) if self._extra else {}
        if twice := extra.keys() & bound.arguments:
            raise TypeError(f"two arguments are named {min(twice)}")
        return {**bound.arguments, **extra}

    def bind(self, values: Args) -> inspect.BoundArguments:
        """Every parameter needs a value: a default that filled in here would not have been verified."""
        extra = dict(values)
        if missing := [name for name in self.names if name not in extra]:
            raise TypeError(f"the call lacks {missing[0]}, which the function takes")
        bound = self._signature.bind_partial()
        bound.arguments.update({name: extra.pop(name) for name in self.names})
        if self._extra:
            bound.arguments[self._extra] = extra
        elif extra:
            raise TypeError(f"the call has {min(extra)}, which the function does not take")
        return bound


@dataclass(kw_only=True)
class Guard:
    """One guarded function. `Client.guard` explains the fields."""

    connection: Connection
    function: Callable[..., Any]
    actor: Actor | Callable[[Args], Actor]
    tool: str
    resource: str | Callable[[Args], str] | None
    state: ReadState | None
    request_id: Callable[[Args], str] | None
    note: Callable[[Args], str] | None
    audience: str
    unverified: Collection[str]
    wait: float | None
    on_review: OnReview | None

    # The ids of requests that await review, by call. The model is told to send the same call again.
    _pending: dict[bytes, str] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError(f"{self.tool} is a generator, whose body would outlive its permit: return a list")
        self.parameters = Parameters(self.function)
        self.receiver = [name for name in self.parameters.names[:1] if name in ("self", "cls")]
        self.unverified = {*self.unverified, *self.receiver}
        self._apart = {*self.unverified, *([self.resource] if isinstance(self.resource, str) else [])}
        if unknown := self._apart.difference(self.parameters.names):
            raise TypeError(f"{self.tool} has no parameter named {min(unknown)}")

    def wrap(self) -> Callable[..., Any]:
        """Gives a real function of the same kind, which is what agent frameworks look for."""

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return finish(self._start(Blocking(self.connection), args, kwargs))

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await self._start(Asyncio(self.connection), args, kwargs)

        wrapper = functools.wraps(self.function)(awaited if inspect.iscoroutinefunction(self.function) else blocking)
        vars(wrapper)["_assent_guard"] = self
        return wrapper

    async def _start(self, io: IO, args: tuple[Any, ...], kwargs: Args) -> Any:
        values = self.parameters.flatten(args, kwargs)
        call = Call(
            actor=self.actor(values) if callable(self.actor) else self.actor,
            tool=self.tool,
            resource=self._resource(values),
            args={name: value for name, value in values.items() if name not in self._apart},
            request_id=self.request_id(values) if self.request_id else "",
            note=self.note(values) if self.note else "",
            audience=self.audience,
        )
        return await self.run(io, call, {name: values[name] for name in self.unverified})

    def _resource(self, values: Args) -> str:
        if self.resource is None:
            return ""
        resource = self.resource(values) if callable(self.resource) else values[self.resource]
        if type(resource) is not str:
            raise TypeError(f"the resource of {self.tool} has type {type(resource).__name__}: it must be a str")
        return resource

    async def run(self, io: IO, call: Call, unverified: Args) -> Any:
        apart = {**unverified, **({self.resource: call.resource} if isinstance(self.resource, str) else {})}

        def read(args: Args) -> Any:
            # An edit or a handle may not fit the function. Find out before the approval is spent.
            values = {**args, **apart}
            self.parameters.bind(values)
            if args.keys() & apart or self._resource(values) != call.resource:
                raise ValueError("the args no longer fit the call's resource")
            return self.state(values) if self.state else State({})

        def effect(permit: Permit) -> Any:
            bound = self.parameters.bind({**permit.args, **apart})
            return self.function(*bound.args, **bound.kwargs)

        key = _fingerprint(call)
        with self._lock:
            pending = self._pending.pop(key, "")
        call, reviewed = replace(call, request_id=call.request_id or pending or new_id()), bool(pending)

        def on_review(review: Review) -> object:
            nonlocal reviewed
            reviewed = True
            return self.on_review(review) if self.on_review else None

        try:
            result = await Request(io, call, read, self.wait, on_review).run(effect)
        except BaseException as error:
            # An error or a cancellation leaves the review as it was, so the next call must find it too.
            if reviewed and not isinstance(error, Denied | EffectError):
                self._remember(key, call.request_id)
            raise
        if result.report_error:
            logging.getLogger("assent").warning(
                "%s succeeded, but permit %s was not reported: %s", self.tool, result.permit.id, result.report_error
            )
        return result.value

    def _remember(self, key: bytes, request_id: str) -> None:
        with self._lock:
            self._pending[key] = request_id
            if len(self._pending) > _MOST_PENDING:
                del self._pending[next(iter(self._pending))]


def _fingerprint(call: Call) -> bytes:
    """Is the same for calls that differ only in their ids, notes and the order of their keys."""
    message = to_message(call)
    args = json.dumps(json.loads(message.args_json, parse_float=lambda digits: [digits]), sort_keys=True)
    message.request_id, message.note, message.args_json = "", "", args
    return hashlib.sha256(message.SerializeToString(deterministic=True)).digest()


def resume(function: Callable[..., T], handle: str, /, **unverified: Any) -> T:
    """Takes up a `NeedsReview.handle` with the guarded function that it came from, in any process.

    Await the result if the function is async. Its `unverified` parameters must be given again.
    """
    guard: Guard | None = getattr(function, "_assent_guard", None)
    if guard is None:
        raise TypeError("resume takes a function that Client.guard returned")
    call = Call.from_handle(handle)
    if call.tool != guard.tool:
        raise ValueError(f"the handle is for {call.tool}, not {guard.tool}")
    if inspect.ismethod(function):
        unverified |= dict.fromkeys(guard.receiver, function.__self__)
    if unverified.keys() != guard.unverified:
        raise TypeError(f"resume {guard.tool} with exactly its unverified parameters: {sorted(guard.unverified)}")
    if inspect.iscoroutinefunction(guard.function):
        return cast(T, guard.run(Asyncio(guard.connection), call, unverified))
    return cast(T, finish(guard.run(Blocking(guard.connection), call, unverified)))
