"""Each piece of algebra against an independent statement of it."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime, curve_fit

from controller.learning.clustering import competitive_centres, gustafson_kessel
from controller.learning.descent import CurveFit, differences, levenberg_marquardt, steepest_descent
from controller.learning.network import ANY, Network
from controller.learning.nnflc import combine_rules
from controller.learning.premises import grid, scatter
from controller.learning.projection import Projection
from controller.learning.samples import Samples
from controller.learning.sugeno import affine, normal_equations, sugeno_model
from controller.learning.threads import inner_products
from controller.learning.ts import structural_risk


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def samples(random):
    x = random.uniform([100, -0.01], [300, 0.02], (80, 2))
    y = 50 + np.sin(x[:, :1] / 30) * x[:, 1:] * 100 + 0.01 * random.normal(size=(80, 1))
    return Samples(x, y, ("a", "b"), ("y",))


def some_premises(shape, partition, samples, random):
    extent = samples.inputs.extent
    if partition == "grid":
        premises = grid(shape, extent, [3, 2])
    else:
        premises = scatter(shape, extent, random.normal(size=(4, 2)), np.ones((4, 2)))
    return premises.moved(premises.sets.ravel() + 0.05 * random.normal(size=premises.sets.size))


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("partition", ["grid", "cluster"])
@pytest.mark.parametrize("shape", ["bell", "gaussian", "triangle"])
def test_anfis_gradient_matches_differences_of_the_engine(shape, partition, order, samples, random):
    premises = some_premises(shape, partition, samples, random)
    problem = Projection(premises, samples.inputs.values, samples.outputs.values[0], order)
    departures = random.normal(size=len(problem.departures))

    def engine(point):
        model = sugeno_model(samples, premises.moved(point), problem.consequents(departures), None)
        return (model.evaluate(samples.x)[:, 0] - samples.outputs.mean) / samples.outputs.scale

    jacobian, _, errors = problem.jacobian(problem.start, departures)
    assert errors == pytest.approx(samples.outputs.values[0] - engine(problem.start), abs=1e-9)
    assert pytest.approx(approx_fprime(problem.start, engine, 1e-7), abs=1e-4) == jacobian.T


def test_projected_cost_falls_along_the_reported_direction(samples, random):
    premises = some_premises("bell", "grid", samples, random)
    problem = Projection(premises, samples.inputs.values, samples.outputs.values[0], 1)
    point = problem.start + 0.1 * random.normal(size=len(problem.start))
    downhill = problem.linearise(point)[2]
    slope = approx_fprime(point, lambda each: problem.cost(each.copy()), 1e-7)
    assert -2 * downhill == pytest.approx(slope, abs=1e-4 * np.abs(slope).max())


def test_nnflc_gradient_matches_differences(random):
    network = Network([3, 2, 4, 3], np.array([[0, 0], [0, 1], [1, ANY], [2, 0], [2, 1]]))
    network.links[:] = [[0, 1, 3, 1, 2], [2, 2, 0, 1, 0]]
    point, x = random.normal(size=24) * np.repeat([1, 0.2], 12), random.normal(size=(2, 50))
    differences = approx_fprime(point, network.predict, 1e-7, x)
    assert pytest.approx(differences, abs=1e-4) == network.jacobian(point, x).T


def test_nnflc_links_rest_where_the_learning_rule_does(random):
    x = random.uniform(-1, 1, (1, 4000))
    point = np.array([-1, 0, 1, -1, 0, 1, *np.log([0.4] * 6)])
    network = Network([3, 3], np.array([[0], [1], [2]]))
    network.learn_links(point, x, -x)
    weights = np.zeros((3, 3))
    for value in x[0]:
        firing, output = np.exp(-0.5 * ((np.array([[value], [-value]]) - point[:3]) / 0.4) ** 2)
        weights += 0.01 * output * (firing[:, None] - weights)
    assert network.links[0].tolist() == weights.argmax(axis=1).tolist() == [2, 1, 0]


def test_rules_combine_only_when_they_cover_an_input():
    rules = np.array([[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]])
    rules, links = combine_rules(rules, np.array([[4, 4, 4, 1, 1, 2]]), [2, 3, 5])
    expected = [[0, ANY, 4], [1, 0, 1], [1, 1, 1], [1, 2, 2]]
    assert np.hstack([rules, links.T]).tolist() == expected


def test_structural_risk_matches_the_papers_dual(samples, random):
    x, y, gamma = samples.inputs.values, samples.outputs.values[0], 30.0
    premises = some_premises("gaussian", "cluster", samples, random)
    phi = premises.strengths(x).T
    kernel = (phi @ phi.T) * (x.T @ x) + np.eye(80) / gamma
    system = np.block([[kernel, phi], [phi.T, np.zeros((4, 4))]])
    alpha, offsets = np.split(np.linalg.solve(system, np.append(y, np.zeros(4))), [80])
    primal = structural_risk(*normal_equations(premises, x, affine(x), y), 3, gamma)
    assert primal == pytest.approx(np.column_stack([(phi.T * alpha) @ x.T, offsets]), abs=1e-7)


def test_gustafson_kessel_follows_two_lines_that_round_clusters_would_cut(random):
    along = random.uniform(-2, 2, 400)
    across = np.where(along < 0, -1, 1) * along + 0.02 * random.normal(size=400)
    _, covariances = gustafson_kessel(np.array([along, across]), 2, seed=0)
    long_axes = np.linalg.eigh(covariances)[1][:, :, 1]
    assert sorted(long_axes[:, 1] / long_axes[:, 0]) == pytest.approx([-1, 1], abs=0.03)
    assert np.linalg.cond(covariances).min() > 30


def test_competitive_learning_finds_the_modes(random):
    values = random.choice([0.0, 4.0, 10.0], 600) + 0.1 * random.normal(size=600)
    assert competitive_centres(values, 3, seed=0) == pytest.approx([0, 4, 10], abs=0.1)


@pytest.mark.parametrize("upper", [10.0, 1.5])
def test_levenberg_marquardt_agrees_with_scipy(upper, random):
    def decay(t, size, rate):
        return size * np.exp(-rate * t)

    t, start = np.linspace(0, 2, 40), np.ones(2)
    y, bounds = decay(t, 3, 2) + 0.01 * random.normal(size=40), (np.zeros(2), np.array([10, upper]))

    def predict(point):
        return decay(t, *point)

    fit = CurveFit(predict, partial(differences, predict), y, start, spread=1e3)
    *_, found = levenberg_marquardt(fit, start, bounds)
    assert found == pytest.approx(curve_fit(decay, t, y, start, bounds=bounds)[0], rel=1e-3)


def test_products_summed_over_blocks_are_the_whole_product(random):
    a, b = random.normal(size=(2, 250, 3700))
    assert np.allclose(inner_products(a, b), a @ b.T)


def test_nnflc_relinking_ends_where_no_single_link_can_do_better(random):
    x, point = random.uniform(-1, 1, (1, 200)), np.array([-1, 0, 1, -1, 0, 1, *np.zeros(6)])
    network = Network([3, 3], np.array([[0], [1], [2]]))
    network.improve_links(point, x, -x)
    found = network.links[0].copy()

    def error(rule, link):
        network.links[0], network.links[0, rule] = found, link
        return np.sum(np.square(network.predict(point, x) + x[0]))

    assert error(0, found[0]) == min(error(*each) for each in np.ndindex(3, 3))


def test_jangs_step_grows_by_a_tenth_after_four_falls():
    limits = np.array([-np.inf]), np.array([np.inf])
    steps = steepest_descent(lambda p: (-p[0], np.ones(1)), np.zeros(1), limits, 0.1, momentum=0)
    lengths = np.diff([next(steps)[0] for _ in range(8)], prepend=0)
    assert lengths == pytest.approx([0.1] * 3 + [0.11] * 4 + [0.121])
