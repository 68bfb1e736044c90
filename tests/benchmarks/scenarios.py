"""Contacts, needless stops and wandering on fresh seeds, and the same cases run by the peers.

It prints its results as Markdown too, for docs/scenarios.md. For a quicker look, set any of:
  SCENARIO_RUNS=100                runs for each figure, in place of 1,000
  SCENARIO_FAMILIES="soft rug"     only these families or groups
  SCENARIO_PEERS=0                 Stopline alone
  SCENARIO_SEED=7                  the cases of an earlier result
"""

import os
import random
from dataclasses import asdict

from stopline_host.scenarios.families import FAMILIES, KITS_RULE, draw_cases, families_named
from stopline_host.scenarios.scores import best_peer, by_family, by_group, score, scores_by
from stopline_host.scenarios.suite import run_suite
from stopline_host.scenarios.table import compare, describe, markdown_table, score_table, troubles

GROUPS = list(dict.fromkeys(family.group for family in FAMILIES.values()))
NO_CONTACT = ("soft", "lost-echo", "plain")
FALSE_STOPS = {"curves": 0.03, "doorways": 0.03, "crossings": 0.03, "ghosts": 0.05}
WITH_AN_AIM = (*NO_CONTACT, *FALSE_STOPS, "quiet", "visitors")


def aim(what, wanted, found, met):
    return {"what": what, "wanted": wanted, "found": found, "met": bool(met)}


def cases_of(seed, runs, families):
    """`runs` for each group that has an aim, and for walls; a fifth of that for other families."""
    cases = []
    for group in GROUPS:
        if members := [name for name in families if FAMILIES[name].group == group]:
            count = runs if group in WITH_AN_AIM else len(members) * max(1, runs // 5)
            cases += draw_cases(seed, count, KITS_RULE, members)
    walls = draw_cases(seed + 1, runs, KITS_RULE, ["wall"]) if "wall" in families else []
    return cases, walls


def contact_aims(groups):
    for group in NO_CONTACT:
        if s := groups.get(group):
            hits = s.collisions + s.unavoidable_contacts
            found = f"{hits} in {s.runs:,}"
            found += f" (apart: {s.never_met_contacts} never met, {s.at_rest_contacts} at rest)"
            yield aim(f"Contacts: {group}", "at most 1 in 1,000", found, hits * 1000 <= s.runs)


def neuron_shares(walls):
    kits = scores_by(walls, lambda result: result.outcome.robot)
    return {kit: s.neuron_share for kit, s in sorted(kits.items()) if s.neuron_share is not None}


def calm_aims(groups, total):
    for group, most in FALSE_STOPS.items():
        if s := groups.get(group):
            share = s.false_stops / s.runs
            found = f"{share:.1%} of {s.runs:,}"
            yield aim(f"False stops: {group}", f"at most {most:.0%}", found, share <= most)
    found = f"{total.latches} in {total.runs:,}"
    yield aim("Latches on a healthy robot", "none", found, not total.latches)
    if s := groups.get("visitors"):
        yield aim("Stuck after a visitor", "none", f"{s.stuck} in {s.runs:,}", not s.stuck)


def wander_aims(families):
    for name in ("wander-three-sonars", "wander-vl53l1x"):
        if s := families.get(name):
            found = f"{s.contacts} in {s.runs} runs, at {s.progress:.0%}"
            met = not s.contacts and s.progress >= 0.7
            yield aim(f"Contacts: {name}", "none, at 70% progress", found, met)
    if s := families.get("wander-one-sonar"):
        found = f"{s.contacts} in {s.driven_m:,.0f} m ({s.runs} runs), at {s.progress:.0%}"
        met = s.contacts * 30 <= s.driven_m
        yield aim("Contacts: wander-one-sonar", "at most 1 in 30 m", found, met)


def peer_aims(scores):
    name = best_peer(scores)
    ours, peer = scores["stopline"], scores[name]
    found = (
        f"{ours.collisions} to {name}'s {peer.collisions}; "
        f"false stops {ours.false_stops} to {peer.false_stops}"
    )
    met = ours.collisions <= peer.collisions / 2
    yield aim("Avoidable hits", "at most half the best peer's", found, met)
    if ours.progress is not None:
        found = f"{ours.progress:.1%}"
        yield aim("Progress on clear drives", "at least 85%", found, ours.progress >= 0.85)


def aims_of(ours, shares):
    groups = by_group(ours)
    yield from contact_aims(groups)
    for which, refitted in ("every kit", False), ("kits with a light sensor fitted", True):
        if kits := [kit for kit in shares if ("+" in kit) == refitted]:
            kit = min(kits, key=shares.get)
            found = f"{shares[kit]:.0%} at the least, on {kit}"
            yield aim(
                f"The neuron's share of wall stops: {which}", "90%", found, shares[kit] >= 0.9
            )
    yield from calm_aims(groups, score(ours))
    yield from wander_aims(by_family(ours))


def run():
    seed = int(os.environ.get("SCENARIO_SEED") or random.randrange(1000, 1_000_000))
    runs = int(os.environ.get("SCENARIO_RUNS") or 1000)
    families = families_named(os.environ.get("SCENARIO_FAMILIES", "").split() or GROUPS)
    cases, walls = cases_of(seed, runs, families)
    everything = run_suite(cases + walls, ["stopline"])["stopline"]
    ours, shares = everything[: len(cases)], neuron_shares(everything[len(cases) :])
    aims, parts, scores = list(aims_of(ours, shares)), [describe({"stopline": ours})], {}

    shared = [name for name in families if FAMILIES[name].kind not in ("close-up", "wander")]
    if shared and os.environ.get("SCENARIO_PEERS") != "0":
        results = run_suite(draw_cases(seed + 2, runs, KITS_RULE, shared))
        scores = {name: score(each) for name, each in results.items()}
        aims += peer_aims(scores)
        parts += [
            compare(results),
            score_table("Calibrated", by_group(results["stopline-calibrated"])),
        ]

    rows = ([a["what"], a["wanted"], a["found"], "yes" if a["met"] else "**no**"] for a in aims)
    table = markdown_table(["Aim", "Wanted", "Found", "Met"], rows, words=4)
    print(f"\nSeed {seed}.", table, *parts, sep="\n\n")
    return {
        "seed": seed,
        "aims": aims,
        "neuron_share_by_kit": shares,
        "to_look_at": troubles(ours).splitlines(),
        "controllers": {name: asdict(each) for name, each in scores.items()},
        "met": all(each["met"] for each in aims),
    }
