import math
import random
from array import array

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from minrisk import Loss, MailFilter, MinriskError
from minrisk.mail import bulk
from minrisk.mail.calibrate import Calibration, fit
from minrisk.mail.score import Scores, Weights, packed
from minrisk.mail.tokens import Ids
from tests.mail.letters import HAM, SPAM, STRANGE, letters


def test_scores_by_hand():
    tallies = {1: packed(0, 3), 2: packed(0, 3), 3: packed(1, 0), 4: packed(4, 2)}
    ids = array("I", [1, 2, 3, 4, 5])  # 4 is neutral, since there is twice as much ham; 5 is new
    spammy, hammy = math.log(3.015 / 0.015), math.log(0.015 / 1.015)
    support = (2**0.5 + 4) / (2**0.5 + 4 + 10)
    assert Weights(packed(20, 10)).scores(Ids(ids, ids), tallies) == pytest.approx(
        ((2**0.5 * spammy + hammy) / (2**0.5 + 1 + 5), (2 * spammy + hammy) / (3 + 5), support)
    )


def test_leaving_a_message_out_equals_never_learning_it():
    ids = Ids(array("I", [1, 2]), array("I", [1, 2, 3]))
    before = {1: packed(1, 9), 2: packed(30, 0)}
    after = {1: packed(1, 10), 2: packed(30, 1), 3: packed(0, 1)}
    left_out = Weights(packed(100, 11), without="spam").scores(ids, after)
    assert left_out == Weights(packed(100, 10)).scores(ids, before) != (0, 0, 0)


@pytest.mark.parametrize("known", [0, 1, 200])
def test_scores_in_bulk_are_those_of_one_message_at_a_time(known):
    rng = random.Random(known)
    tokens = [0, 2**32 - 1, *(rng.getrandbits(32) for _ in range(300))]
    tallies = {t: packed(rng.choice([0, 0, 9]), rng.randrange(1, 4)) for t in tokens[:known]}
    messages = [
        Ids(*(array("I", rng.sample(tokens, rng.randrange(size))) for size in (40, 3)))
        for _ in range(50)
    ]
    weights = Weights(packed(90, 10), without="spam")
    expected = [weights.scores(ids, tallies) for ids in messages]
    assert np.array(bulk.scores(weights, messages, tallies)) == pytest.approx(np.array(expected))


def test_calibration_matches_a_general_optimiser():
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.4
    x = np.c_[rng.normal(size=(300, 2)) + 2 * y[:, None] - 1, rng.uniform(0.5, 1, 300)]
    t = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
    precision, mean = np.array([[40, -30, 0], [-30, 40, 0], [0, 0, 0.01]]), [0.5, 0.5, 0]

    def loss(w):
        penalty = (w - mean) @ precision @ (w - mean) / 2
        return (np.logaddexp(0, x @ w) - t * (x @ w)).sum() + penalty

    mode = minimize(loss, np.zeros(3), tol=1e-10).x
    covariance = np.linalg.inv(x.T * (expit(x @ mode) * expit(-x @ mode)) @ x + precision)
    found = fit([Scores(*row) for row in x], y.tolist())
    assert found.coefficients == pytest.approx(mode, abs=1e-5)
    assert np.array(found.covariance) == pytest.approx(covariance, abs=1e-5)
    draws = rng.multivariate_normal(mode, covariance, 100_000) @ [2, 1, 1]
    assert found.probability(Scores(2, 1, 1)) == pytest.approx(expit(draws).mean(), abs=0.002)


def test_the_textbook_filter_by_hand(home):
    mail = MailFilter(home, model="textbook")
    mail.learn([b"\nlunch today", b"\nlunch at noon", b"\nfree today"], "ham")
    mail.learn([b"\nFREE pills", b"\nfree money today"], "spam")
    spam, ham = 2 / 5 * 3 / 4 * 2 / 4, 3 / 5 * 2 / 5 * 3 / 5  # prior, "free", "today"
    assert mail.judge(b"\nFree today, unheard").probability == pytest.approx(spam / (spam + ham))


@pytest.mark.parametrize(("lost", "verdict"), [(9, "spam"), (10**6, "unsure")])
def test_the_loss_sets_the_threshold(store, lost, verdict):
    assert MailFilter(loss=Loss({"ham": {"spam": lost}})).judge(SPAM).verdict == verdict


def test_a_loss_must_be_about_ham_and_spam():
    with pytest.raises(MinriskError, match="'good', which is not a class"):
        MailFilter(loss=Loss({"good": {"spam": 9}}))
    with pytest.raises(MinriskError, match="cannot add an action"):
        MailFilter(loss=Loss(actions={"review": 1}))


def test_tokens_seen_once_do_not_convict(trained):
    trained.learn(b"From: Ann\nSubject: zygote\n\nfree prize\n", "spam")
    assert trained.judge(b"From: Ann\nSubject: zygote\n\n").verdict != "spam"


def test_little_evidence_stays_near_even_odds_whatever_the_intercept():
    leaning = Calibration([1, 1, 3], np.eye(3) / 1000)
    weights, once = Weights(packed(1000, 1000)), {1: packed(0, 1)}
    assert leaning.probability(weights.scores(Ids(array("I"), array("I", [1])), once)) < 0.75


def test_a_message_of_unknown_words_is_never_spam(store):
    eager = MailFilter(loss=Loss({"ham": {"spam": 0.1}}))
    assert [MailFilter().judge(STRANGE), eager.judge(STRANGE)] == [("unsure", 0.52), ("ham", 0.52)]


def test_one_at_a_time_is_as_good_as_bulk(trained, home):
    single = MailFilter(home / "single")
    for label in "ham", "spam":  # the worst order: nothing can be fitted until the spam starts
        for message in letters(label, 40):
            single.learn(message, label)
    for message in HAM, SPAM, STRANGE:
        assert single.explain(message) == trained.explain(message)
        assert single.judge(message) == pytest.approx(trained.judge(message), abs=0.01)


def test_padding_with_good_words_does_not_make_spam_good(trained):
    words = b" ".join(message.partition(b"\n\n")[2] for message in letters("ham", 40)).split()
    padded = SPAM + b" ".join(random.Random(0).choices(words, k=20))
    assert trained.judge(padded).verdict != "ham"


def test_an_innocent_plain_part_does_not_hide_the_html(trained):
    header, _, body = SPAM.partition(b"\n\n")
    disguised = (
        b"%b\nContent-Type: multipart/alternative; boundary=b\n\n--b\n\n%b\n"
        b"--b\nContent-Type: text/html\n\n<p>%b</p>\n--b--\n"
    ) % (header, b"shall we have lunch by the river\n" * 9000, body)
    assert trained.judge(disguised).verdict == "spam"
