"""Made-up mail, from a seeded choice of stock phrases."""

import random

_PHRASES = {
    "ham": [
        "the minutes of the meeting are attached",
        "could you review my patch before Thursday",
        "the build fails on the old compiler",
        "shall we have lunch by the river",
        "I moved the seminar to room twelve",
        "thanks for the notes on chapter three",
        "the tomatoes in the garden are ripe",
        "my train arrives shortly after nine",
        "会议改到星期四下午",
        "le café est prêt à côté",
    ],
    "spam": [
        "claim your FREE prize today",
        "cheap pills without prescription",
        "you have won $5000 in our lottery",
        "click http://deals.example.biz/win right now!",
        "lowest mortgage rates guaranteed",
        "earn money fast from home",
        "limited offer 90% discount",
        "unsubscribe from these amazing bargains",
        "免费代开发票优惠",
        "replica watches at wholesale prices",
    ],
}
_EITHER = ["hello there", "best wishes", "let me know", "have a good week", "more to follow"]
_SENDERS = {"ham": "example.org", "spam": "deals.example.biz"}


def letter(label, number):
    """The `number`th message of a class. It is the same on every call."""
    rng = random.Random(f"{label} {number}")
    subject, *lines = rng.sample(_PHRASES[label], 5)
    lines += [*rng.sample(_EITHER, 2), f"reference {label[0]}{number}"]
    header = [
        f"From: sender{rng.randrange(6)}@{_SENDERS[label]}",
        "To: reader@example.org",
        f"Subject: {subject}",
        f"Message-ID: <{number}.{rng.randrange(10**9)}@{_SENDERS[label]}>",
        "Date: Mon, 5 Jan 2026 10:00:00 +0000",
    ]
    return "\n".join([*header, "", *lines, ""]).encode()


def letters(label, count):
    return [letter(label, number) for number in range(count)]


def mbox(messages):
    return b"".join(FROM_LINE + message + b"\n" for message in messages)


FROM_LINE = b"From sender@example.org Mon Jan  5 10:00:00 2026\n"
HAM, SPAM = letter("ham", 1000), letter("spam", 1000)  # no test's store has learned these
STRANGE = b"Subject: zygote\n\nquartz fjord\n"
