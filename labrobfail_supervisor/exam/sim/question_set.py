"""Makes the simulator's question set: the tasks in turn, each question from its own seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.exam.question import Question, QuestionSet
from labrobfail_supervisor.exam.sim import clips, pointing, stills
from labrobfail_supervisor.exam.sim.clips import procedure
from labrobfail_supervisor.workers import Runner

GROUPS = {
    **dict.fromkeys(("tool", "material", "quantity", "operation"), "perception"),
    **dict.fromkeys(("step_order", "missing_step", "step_list", "next_step"), "procedure"),
    **dict.fromkeys(("equipment", "state", "safety", "setup"), "knowledge"),
    **dict.fromkeys(("grasp_point", "trajectory"), "actionability"),
}
USUAL_QUESTIONS = 10 * len(GROUPS)
# In this order a set that is too short for every task still has every form of answer.
MAKERS: tuple[tuple[Callable[[str, np.random.Generator], Question | list[Question]], int], ...] = (
    (clips.tool, 1),
    (pointing.grasp, 1),
    (stills.equipment, 1),
    (pointing.trajectory, 1),
    (procedure, 4),
    (clips.material, 1),
    (stills.safety, 1),
    (clips.quantity, 1),
    (clips.operation, 1),
    (stills.state, 1),
    (stills.setup, 1),
)


@dataclass(frozen=True, order=True)
class Order:
    """One call of one maker, in one round."""

    seed: int
    round: int
    maker: int


def make(order: Order) -> tuple[Order, list[Question]]:
    rng = np.random.default_rng([order.seed, order.round, order.maker])
    made = MAKERS[order.maker][0](f"{order.seed}-{order.round}", rng)
    return order, made if isinstance(made, list) else [made]


def make_question_set(
    count: int,
    seed: int,
    run: Runner | None = None,
    show: Callable[[int, int], None] = lambda done, total: None,
) -> QuestionSet:
    """Make `count` questions. A longer set begins with the questions of a shorter one."""
    orders: list[Order] = []
    while sum(MAKERS[order.maker][1] for order in orders) < count:
        orders.append(Order(seed, *divmod(len(orders), len(MAKERS))))
    made: dict[Order, list[Question]] = {}
    for order, questions in run(make, orders) if run else map(make, orders):
        made[order] = questions
        show(min(sum(map(len, made.values())), count), count)
    questions = [question for order in orders for question in made[order]][:count]
    return QuestionSet("sim", f"seed {seed}", GROUPS, questions)
