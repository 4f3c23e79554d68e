"""`minrisk mail serve` as a process of its own, driven by real clients and by raw bytes."""

import asyncio
import ctypes
import os
import re
import shutil
import socket
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiospamc
import pytest

from minrisk import MailFilter
from minrisk.mail.model import Cutoffs
from minrisk.servers.spamd.answers import REQUIRED, score
from minrisk.servers.spamd.protocol import Code, RequestError
from tests.mail.conftest import delivery_agent, needs
from tests.mail.letters import FROM_LINE, HAM, SPAM, STRANGE, letter, letters

GUIDE = Path(__file__).parents[2] / "docs" / "mail-server.md"
STATUS = rb"X-Spam-Status: (Yes|No), score=-?\d+\.\d required=5\.0 tests=MINRISK_\w+ .*\n"
TEACHING = [["-L", "spam"], ["-L", "ham"], ["-L", "forget"], ["-C", "report"], ["-C", "revoke"]]
needs_spamc = needs("spamc")


class Server:
    def __init__(self, process):
        self.process = process
        lines = (line for line in process.stderr if line.startswith("Listening on "))
        self.address = next(lines).split()[-1]
        self.port = int(self.address.partition(":")[2] or 0)

    def connect(self):
        client = socket.socket(socket.AF_INET if self.port else socket.AF_UNIX)
        client.settimeout(120)
        client.connect(("127.0.0.1", self.port) if self.port else self.address)
        return client

    def send(self, data):
        with self.connect() as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            return received(client)

    def ask(self, command, message, *fields):
        return self.send(request(command, message, *fields))

    def spamc_command(self):
        where = ["-d", "127.0.0.1", "-p", str(self.port)] if self.port else ["-U", self.address]
        return ["spamc", "-F", os.devnull, "--connect-retries=1", *where]

    def spamc(self, message, *flags):
        done = subprocess.run([*self.spamc_command(), *flags], input=message, capture_output=True)
        return done.returncode, done.stdout


def request(command, message, *fields):
    lines = [f"{command} SPAMC/1.5", f"Content-length: {len(message)}", *fields, "", ""]
    return "\r\n".join(lines).encode() + message


def received(client):
    return b"".join(iter(lambda: client.recv(1 << 16), b""))


def unstamped(data):
    return re.sub(rb"(X-Spam-Flag: YES\r?\n)?" + STATUS, b"", data, count=1)


@contextmanager
def running(*flags):
    command = [sys.executable, "-m", "minrisk", "mail", "serve", "-c", os.devnull, *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(trained_directory):
    with running("--port", 0, "-d", trained_directory, "--max-size", 100_000) as started:
        yield started


@pytest.fixture
def start():
    """Start servers on a socket in the test's own folder, whose full path may be too long."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(running("--socket", "socket", *flags))


@needs_spamc
def test_spamc_asks_in_every_way(server):
    assert server.spamc(b"", "-K")[0] == 0
    for message, status, symbol in (SPAM, 1, b"SPAM"), (HAM, 0, b"HAM"), (STRANGE, 0, b"UNSURE"):
        checked, summary = server.spamc(message, "-x", "-c")
        assert (checked, float(summary.removesuffix(b"/5.0\n")) >= 5) == (status, status)
        assert server.spamc(message, "-x", "-y") == (0, b"MINRISK_" + symbol)
        report = server.spamc(message, "-x", "-R")[1]
        assert report.startswith(summary + symbol.capitalize() + b": the probability of spam is")
        assert server.spamc(message, "-x", "-r") == (0, report * status)
        exited, stamped = server.spamc(message, "-x", "-E")
        assert (exited, unstamped(stamped)) == (status, message)
        assert (b"\nX-Spam-Flag: YES\nX-Spam-Status: Yes," in stamped) == status
        assert (b"X-Spam-Flag" in stamped, b"X-Spam-Status: No," in stamped) == (status, not status)


@needs_spamc
@pytest.mark.parametrize("flags", [[], ["--headers"]])
@pytest.mark.parametrize(
    "message",
    [
        FROM_LINE + SPAM,
        SPAM.replace(b"\n", b"\r\n"),
        b"A: 1\n\n\xff\xfe X-Spam-Flag: YES\nX-Spam-Flag: YES\n\nno last newline",
        b"A: 1\nB: 2\r\n\r\nmixed endings\n\n",
        b"\nno header\n\nat all\n",
    ],
    ids=["From line", "CRLF", "binary", "mixed", "no header"],
)
def test_only_the_verdict_is_added(server, message, flags):
    status, out = server.spamc(message, "-x", *flags)
    assert (status, out != message, unstamped(out)) == (0, True, message)


@pytest.mark.parametrize("command", ["PROCESS", "HEADERS"])
def test_incoming_verdicts_are_removed(server, command):
    forged = b"x-spam-flag : YES\nX-SPAM-STATUS: Yes,\n\tscore=99\nX-Spam-Flagship: stays\n"
    reply = server.ask(command, forged + HAM)
    assert reply == server.ask(command, b"X-Spam-Flagship: stays\n" + HAM)
    assert (b"Flagship" in reply, b"X-Spam-Flag:" in reply) == (True, False)


def test_aiospamc_asks_in_every_way(start, store):
    path = start("--allow-tell").address

    def ask(command, *arguments, **options):
        return asyncio.run(getattr(aiospamc, command)(*arguments, socket_path=path, **options))

    assert ask("ping").message == "PONG"
    spam = ask("check", SPAM, compress=True, user="ann").headers.spam
    assert (spam.value, spam.score >= spam.threshold == 5) == (True, True)
    assert ask("symbols", HAM).body == b"MINRISK_HAM"
    assert ask("report", SPAM).body == ask("report_if_spam", SPAM).body != b""
    assert ask("report_if_spam", HAM).body == b""
    stamped = ask("process", SPAM).body
    assert unstamped(stamped) == SPAM
    assert ask("headers", SPAM).body == stamped[: stamped.index(b"\n\n") + 2]
    assert ask("tell", SPAM, "spam", set_action="local").headers.did_set.local
    assert ask("tell", stamped, "spam", remove_action="local").headers.did_remove.local


@pytest.mark.parametrize(("message", "is_spam"), [(SPAM, True), (HAM, False), (STRANGE, False)])
def test_exim_can_parse_the_report(server, message, is_spam):
    """The request that Exim's spam.c sends, and the C library's own scan by the format it uses."""
    data = FROM_LINE + message
    header = b"REPORT SPAMC/1.2\r\nUser: nobody\r\nContent-length: %d\r\n\r\n" % len(data)
    reply = server.send(header + data)
    version, found, required = ctypes.create_string_buffer(8), ctypes.c_double(), ctypes.c_double()
    offset, sscanf = ctypes.c_int(), ctypes.CDLL(None).sscanf
    sscanf.argtypes = [ctypes.c_char_p] * 2
    form = b"SPAMD/%7s 0 EX_OK\r\nSpam: %*s ; %lf / %lf\r\n\r\n%n"
    assert sscanf(reply, form, version, *map(ctypes.byref, (found, required, offset))) == 3
    assert (found.value >= required.value) == is_spam
    assert re.match(rb"(Spam|Ham|Unsure): the probability", reply[offset.value :])


@pytest.mark.parametrize("cutoff", [0, 1e-12, 0.5, 0.9, 0.999999, 1])
def test_the_score_always_agrees_with_the_verdict(cutoff):
    for p in 0, 0.3, 0.52, cutoff * (1 - 1e-9), cutoff, 0.95, 1:
        judgement = Cutoffs(cutoff, min(cutoff, 0.5)).judge(p)
        assert (score(judgement, cutoff) >= REQUIRED) == (judgement.verdict == "spam")


def test_a_report_holds_no_control_character(start, trained):
    message = "Subject: x\nTo: \x9b\x7f é\n\n发票".encode()
    trained.learn(message, "spam")
    report = start().ask("REPORT", message).partition(b"\r\n\r\n")[2]
    assert re.fullmatch(rb"([ -~]+\n){4,11}", report)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", 76),
        (b"\xff\x1b[2J\r\n", 76),
        (b"x" * 200_000, 76),
        (request("EXPLODE", HAM), 76),
        (request("CHECK", HAM)[:-1], 76),
        (request("CHECK", HAM, "no colon"), 76),
        (request("CHECK", HAM, *["A: 1"] * 99), 76),
        (request("CHECK", HAM, "Content-length: -1"), 76),
        (request("CHECK", HAM, "Compress: zlib"), 76),
        (request("CHECK", zlib.compress(HAM)[:-9], "Compress: zlib"), 76),
        (request("CHECK", b"x" * 100_001), 65),
        (request("CHECK", zlib.compress(bytes(10_000_000)), "Compress: zlib"), 65),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"x" * 100_001, 65),
        (request("TELL", HAM, "Message-class: spam", "Set: local"), 77),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_request_gets_an_error_and_the_next_an_answer(server, data, code):
    assert re.fullmatch(rb"SPAMD/1\.0 %d EX_[ -~]+\r\n" % code, server.send(data))
    assert b"Spam: True" in server.send(b"CHECK SPAMC/1.0\n\n" + SPAM)


def test_stalled_clients_keep_nobody_waiting(server):
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(server.connect()).sendall(request("CHECK", SPAM)[:60])
        assert b"Spam: True" in server.ask("CHECK", SPAM)


def test_a_stalled_client_is_dropped(start):
    with start("--timeout", 0.05).connect() as client:
        assert received(client).startswith(b"SPAMD/1.0 79 EX_TIMEOUT")


@needs_spamc
def test_spamc_teaches(start, store):
    server = start("--allow-tell")
    said = [server.spamc(STRANGE, "-x", "-L", how) for how in ("spam", "spam", "ham")]
    assert [(status, b"already" in out) for status, out in said] == [(0, 0), (0, 1), (0, 0)]
    assert MailFilter().status()[2:4] == (41, 40)
    assert server.spamc(STRANGE, "-x", "-L", "forget")[0] == 0
    assert MailFilter().status()[2:4] == (40, 40)
    assert b" 76 " in server.ask("TELL", HAM, "Message-class: eggs", "Set: local")


@needs_spamc
@pytest.mark.parametrize("code", [code for code in Code if code], ids=lambda code: code.name)
def test_spamc_fails_on_every_reply_of_refusal(code):
    """No request that spamc sends brings about some of these, so a stand-in gives the reply."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        listener.settimeout(60)
        for flags in ["-X"], ["-X", "-c"], *TEACHING:
            command = ["spamc", "-F", os.devnull, "-d", "127.0.0.1", "-p", str(port), "-x", *flags]
            with ThreadPoolExecutor() as pool:
                done = pool.submit(subprocess.run, command, input=SPAM, capture_output=True)
                with listener.accept()[0] as client:
                    received(client)
                    client.sendall(RequestError(code, "No.").reply())
            assert done.result().returncode == os.EX_IOERR


@needs_spamc
@pytest.mark.parametrize(
    ("flags", "trouble", "code"),
    [
        ([], None, Code.EX_NOPERM),
        (["--allow-tell", "--max-size", 10], None, Code.EX_DATAERR),
        (["--allow-tell", "--per-user"], None, Code.EX_NOUSER),
        (["--allow-tell"], lambda store: store.write_bytes(b"damaged" * 1000), Code.EX_TEMPFAIL),
        (["--allow-tell"], lambda store: store.write_bytes(b""), Code.EX_TEMPFAIL),
        (["--allow-tell"], lambda store: shutil.rmtree(store.parent), Code.EX_TEMPFAIL),
    ],
    ids=["no --allow-tell", "too large", "bad user", "damaged", "emptied", "gone"],
)
def test_spamc_fails_when_it_is_refused(start, store, flags, trouble, code):
    server = start(*flags)
    if trouble:
        trouble(store)
    for teaching in TEACHING:
        status, out = server.spamc(SPAM, "-x", "-u", ".ann", *teaching)
        assert (status, b"learned" in out) == (os.EX_IOERR, False)
        assert server.process.stderr.readline().startswith(f"{code.name}: ")
    if code != Code.EX_NOPERM:
        assert server.spamc(SPAM, "-x", "-X", "-u", ".ann")[0] == os.EX_IOERR
        assert server.spamc(SPAM, "-u", ".ann") == (0, SPAM)  # by default it passes mail on


def test_a_users_store_that_has_gone_is_missed_until_it_is_back(start, home, trained_directory):
    shutil.copytree(trained_directory, home / "users" / "ann")
    server = start("-d", "users", "--per-user", "--allow-tell")
    assert b"DidSet" in server.ask("TELL", SPAM, "User: bob", "Message-class: spam", "Set: local")
    (home / "users").rename(home / "away")
    for user in "ann", "bob":
        assert re.match(rb"SPAMD/1.0 75 .* has gone", server.ask("CHECK", SPAM, f"User: {user}"))
    (home / "away").rename(home / "users")
    assert b"Spam: True" in server.ask("CHECK", SPAM, "User: ann")


def test_a_crowd_of_teachers_is_all_heard(start, store):
    server = start("--allow-tell")

    def teach(number):
        return server.ask("TELL", letter("spam", number), "Message-class: spam", "Set: local")

    with ThreadPoolExecutor(250) as pool:
        replies = set(pool.map(teach, range(40, 290)))
    assert replies == {b"SPAMD/1.1 0 EX_OK\r\nDidSet: local\r\n\r\n"}
    assert MailFilter().status().spam == 290


def test_it_sees_what_another_process_learns(start, home):
    server = start()
    assert server.ask("SYMBOLS", SPAM).endswith(b"MINRISK_UNSURE")
    assert not (home / ".bogofilter").exists()
    for label in "ham", "spam":
        MailFilter().learn(letters(label, 40), label)
    assert server.ask("SYMBOLS", SPAM).endswith(b"MINRISK_SPAM")
    (home / ".bogofilter" / "minrisk.sqlite").write_bytes(b"damaged" * 1000)
    assert server.ask("SYMBOLS", SPAM).startswith(b"SPAMD/1.0 75 EX_TEMPFAIL")


def test_each_user_has_a_store_inside_the_folder(start, home, trained_directory):
    shutil.copytree(trained_directory, home / "users" / "ann@example.org")
    (home / "outside").mkdir()
    (home / "users" / "link").symlink_to(home / "outside")
    server = start("-d", "users", "--per-user", "--allow-tell")
    assert server.ask("SYMBOLS", SPAM, "User: ann@example.org").endswith(b"MINRISK_SPAM")
    assert server.ask("SYMBOLS", SPAM, "User: cat").endswith(b"MINRISK_UNSURE")
    teach = "Message-class: spam", "Set: local"
    assert b"DidSet: local" in server.ask("TELL", SPAM, "User: bob", *teach)
    for user in "", ".", "..", "../outside", home / "outside", "bob/a", "link", "a\0", "a" * 256:
        assert server.ask("TELL", SPAM, f"User: {user}", *teach).startswith(b"SPAMD/1.0 67 ")
    stores = sorted(str(path.parent.relative_to(home)) for path in home.rglob("*.sqlite"))
    assert stores == ["users/ann@example.org", "users/bob"]


def test_a_socket_is_taken_over_only_from_a_dead_server(start, minrisk, home):
    first = start()
    assert "already in use" in minrisk("mail", "serve", "--socket", "socket").err
    first.process.kill()
    first.process.wait()
    assert start().send(b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
    (home / "letter").write_bytes(HAM)
    assert minrisk("mail", "serve", "--socket", "letter").status == 3
    assert (home / "letter").read_bytes() == HAM


def test_stopping_finishes_what_has_come(start, store, home):
    server = start()
    with server.connect() as client:
        client.sendall(request("PROCESS", SPAM)[:50])
        server.send(b"PING SPAMC/1.5\r\n\r\n")  # connections are accepted in order
        server.process.terminate()
        client.sendall(request("PROCESS", SPAM)[50:])
        assert unstamped(received(client)).endswith(b"\r\n\r\n" + SPAM)
    assert (server.process.wait(), (home / "socket").exists()) == (0, False)


@needs_spamc
def test_no_message_is_lost_when_the_server_is_killed(start, store):
    server = start()

    def deliver(number):
        if number == 40:
            server.process.kill()
        return server.spamc(letter("spam", number))

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(deliver, range(80)))
    assert [(s, unstamped(out)) for s, out in results] == [(0, m) for m in letters("spam", 80)]
    assert 0 < sum(b"X-Spam-Flag" in out for _, out in results) < 80


def test_a_learner_gets_its_turn_among_busy_clients(start, store):
    server, learned = start(), []

    def keep_asking(_):
        replies = {server.ask("SYMBOLS", SPAM)[-12:]}
        while not learned:
            replies.add(server.ask("SYMBOLS", SPAM)[-12:])
        return replies

    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(keep_asking, range(8))
        try:
            for number in range(100, 103):
                MailFilter().learn(letter("ham", number), "ham")
        finally:
            learned.append(True)
    assert (set().union(*replies), MailFilter().status().ham) == ({b"MINRISK_SPAM"}, 43)


@needs_spamc
@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_an_agent_sorts_mail_by_the_guides_recipe(start, store, home, agent):
    server = start()
    recipe = re.search(rf"(?s)### {agent}\n.*?```text\n(.*?)```", GUIDE.read_text())[1]
    script = home / "client"
    script.write_text(f'#!/bin/sh\ncd {home}\nexec spamc -F /dev/null --connect-retries=1 "$@"\n')
    recipe = recipe.replace("/run/minrisk/spamd.sock", server.address).replace("spamc", str(script))
    deliver = delivery_agent(agent, recipe, home, script)
    assert [deliver(b"X-Spam-Flag: YES\n" + HAM), deliver(SPAM)] == [0, 0]
    server.process.kill()
    server.process.wait()
    assert deliver(STRANGE) == os.EX_TEMPFAIL
    for folder, message in ("Maildir", HAM), ("Maildir/.Junk", SPAM):
        [file] = (home / folder / "new").iterdir()
        assert unstamped(file.read_bytes()).rstrip() == message.rstrip()


@pytest.mark.parametrize(
    "flags", ["", "--port 65536", "--socket=", "--port 0 --timeout 0", "--port 0 --max-size 0"]
)
def test_flags_that_cannot_serve_are_refused(minrisk, flags):
    assert minrisk("mail", "serve", *flags.split()).status == 3
