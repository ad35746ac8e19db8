// A tool function, as calls.

import { createHash } from "node:crypto";
import { types } from "node:util";
import { type Actor, type Args, type Call, fromHandle, newId, type State, text, toMessage } from "./call.js";
import type { Connection } from "./connection.js";
import { filledIn, firstParameter, literalDefaults } from "./defaults.js";
import { Denied, EffectError } from "./errors.js";
import { decode, isObject } from "./json.js";
import { Request, type RunOptions } from "./request.js";

/** Is given whatever the tool function is. */
type From<A, Rest extends unknown[], T> = (args: A, ...rest: Rest) => T;

/** How a tool function's arguments become a call. */
export interface GuardOptions<A, Rest extends unknown[]> extends Pick<RunOptions, "waitMs" | "onReview"> {
  tool: string;
  /** The agent that proposes the call. */
  actor: Actor | From<A, Rest, Actor>;
  /** The name of the property that is the resource and not an arg, or a function that gives it. */
  resource?: (keyof A & string) | From<A, Rest, string>;
  /** Reads the state from the system of record, before each decision. */
  state?: From<A, Rest, State | Promise<State>>;
  /** Fills in absent args before they are verified. Literals in the function's parameter need no entry. */
  defaults?: Partial<A>;
  /** Names the intended effect. Default: a new id, kept while the same call awaits review. */
  requestId?: From<A, Rest, string>;
  /** The model's own words, for reviewers. */
  note?: From<A, Rest, string>;
  /** A receiver that checks permits itself. */
  audience?: string;
  /** Ends the call, unless its effect has started. */
  signal?: From<A, Rest, AbortSignal | undefined>;
}

/** A guarded function. */
export interface Guarded<A, Rest extends unknown[], T> {
  (args: A, ...rest: Rest): Promise<Awaited<T>>;
  /** Takes up a {@link NeedsReview.handle}, in any process. */
  resume(handle: string, ...rest: Rest): Promise<Awaited<T>>;
}

const MOST_PENDING = 1000;

export function guard<A extends object, Rest extends unknown[], T>(
  connection: Connection,
  options: GuardOptions<A, Rest>,
  effect: From<A, Rest, T>,
): Guarded<A, Rest, T> {
  const { tool, actor, resource, waitMs } = options;
  if (types.isGeneratorFunction(effect)) {
    throw new TypeError(`${tool} is a generator, whose body would outlive its permit: return an array`);
  }
  const parameter = firstParameter(effect);
  const defaults = { ...literalDefaults(parameter), ...options.defaults };
  // The ids of requests that await review, by call. The model is told to send the same call again.
  const pending = new Map<string, string>();

  const resourceOf = (args: A, rest: Rest) =>
    text(typeof resource === "function" ? resource(args, ...rest) : resource ? args[resource] : "", "resource");

  async function start(given: A, ...rest: Rest): Promise<Awaited<T>> {
    if (!isObject(given)) throw new TypeError(`${tool} takes its args as one plain object`);
    const present = Object.entries(given).filter(([, value]) => value !== undefined);
    const all = { ...defaults, ...Object.fromEntries(present) } as A;
    const call = {
      tool,
      actor: typeof actor === "function" ? actor(all, ...rest) : actor,
      resource: resourceOf(all, rest),
      args: Object.fromEntries(Object.entries(all).filter(([name]) => name !== resource)),
      requestId: options.requestId && text(options.requestId(all, ...rest), "requestId"),
      note: options.note?.(all, ...rest),
      audience: options.audience,
    };
    return run(call, rest);
  }

  async function resume(handle: string, ...rest: Rest): Promise<Awaited<T>> {
    const call = fromHandle(handle);
    if (call.tool !== tool) throw new TypeError(`the handle is for ${call.tool}, not ${tool}`);
    return run(call, rest);
  }

  async function run(call: Call, rest: Rest): Promise<Awaited<T>> {
    const whole = (args?: Args) => (typeof resource === "string" ? { ...args, [resource]: call.resource } : args) as A;

    function state(args: Args): State | Promise<State> {
      // An edit or a handle may not fit the function. Find out before the approval is spent.
      const all = whole(args);
      const missing = Object.keys(defaults).find((name) => !Object.hasOwn(all, name));
      if (missing) throw new TypeError(`the call lacks ${missing}, which has a default`);
      const unseen = filledIn(parameter, all, "args");
      if (unseen)
        throw new TypeError(`${unseen} has a default that cannot be verified: pass it, or add it to defaults`);
      if ((typeof resource === "string" && Object.hasOwn(args, resource)) || resourceOf(all, rest) !== call.resource) {
        throw new TypeError("the args no longer fit the call's resource");
      }
      return options.state ? options.state(all, ...rest) : { facts: {} };
    }

    const key = fingerprint(call);
    const requestId = call.requestId || pending.get(key) || newId();
    let reviewed = pending.delete(key);
    const onReview: RunOptions["onReview"] = (review) => {
      reviewed = true;
      return options.onReview?.(review);
    };
    const signal = options.signal?.(whole(call.args), ...rest);
    try {
      const request = new Request(connection, { ...call, requestId }, { state, waitMs, onReview, signal });
      const { value, permit, reportError } = await request.run(({ args }) => effect(whole(args), ...rest));
      if (reportError) {
        process.emitWarning(`${tool} succeeded, but permit ${permit.id} was not reported: ${reportError.message}`);
      }
      return value;
    } catch (error) {
      // An error leaves the review as it was, so the next call must find it too.
      if (reviewed && !(error instanceof Denied || error instanceof EffectError)) {
        pending.set(key, requestId);
        if (pending.size > MOST_PENDING) pending.delete(pending.keys().next().value ?? "");
      }
      throw error;
    }
  }

  Object.defineProperties(start, { name: { value: effect.name || tool }, length: { value: effect.length } });
  return Object.assign(start, { resume });
}

/** Is the same for calls that differ only in their ids, notes and the order of their keys. */
function fingerprint(call: Call): string {
  const { actor, resource, argsJson } = toMessage(call);
  const sorted = (_: string, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const args = decode(argsJson, (digits) => [digits]);
  return createHash("sha256")
    .update(JSON.stringify([actor, resource, args], sorted))
    .digest("base64");
}
