import { setTimeout as sleep } from "node:timers/promises";
import type { ServiceError } from "@kilnbox/errors";
import { type Acceleration, runtimeOf, type Start } from "@kilnbox/model";
import { Channel } from "../guest-client/channel.ts";
import { Guest, type Identity } from "../guest-client/guest.ts";
import type { Image } from "../host/image-files.ts";
import type { Hardware, InstanceHandle, Runtime } from "../runtimes/runtime.ts";
import type { Runtimes } from "../runtimes/runtimes.ts";
import type { Slot } from "../slots/slots.ts";

const DEATH_SHOWS_MS = 500;

/** A guest in its slot, which this agent has no channel to. */
export interface DetachedInstance {
  slot: Slot;
  runtime: Runtime;
  handle: InstanceHandle;
}

/** A guest in its slot, with a channel to its agent. */
export interface Instance extends DetachedInstance {
  guest: Guest;
}

/** An instance as the start sequence leaves it. */
export interface NewInstance extends Instance {
  identity: Identity;
  acceleration: Acceleration;
  start: Start;
  /** With its runtime's variables among the image's. */
  image: Image;
  /** It carries on from a saved state's memory. */
  memory: boolean;
  /** It stands still until it is assigned, since it holds a tenant's code and has no egress policy yet. */
  suspended: boolean;
  /** The processes that keep it awake. */
  awake: string[];
}

/** Takes up the guest that a slot holds. Throws `GuestGone` if that has certainly ended. */
export async function recoverInstance(runtimes: Runtimes, slot: Slot, hardware: Hardware): Promise<DetachedInstance> {
  const { runtime: name = runtimeOf(hardware), ...record } = await slot.readInstance();
  const runtime = runtimes.get(name);
  return { slot, runtime, handle: await runtime.recover(slot, hardware, record) };
}

/** The guest may be suspended, and may be in the middle of a frame that an earlier channel sent. */
export async function reconnect(instance: DetachedInstance): Promise<Instance> {
  return { ...instance, guest: new Guest(new Channel(await instance.handle.connect(), { resume: true })) };
}

/** Says why a guest is gone, if it is. When a VMM dies, whatever was talking to it may hear so a moment before the channel does. */
export const causeOfDeath = ({ guest }: Instance): Promise<ServiceError | undefined> =>
  Promise.race([guest.channel.closed, sleep(DEATH_SHOWS_MS, undefined)]);
