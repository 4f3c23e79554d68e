"""Answer requests for decisions over HTTP, until stopped.

POST /decide takes a JSON object or a list of them; add ?reasons=3 for reasons. The root is a form,
/openapi.json the schema, and /health says which model is in service. Replace the model's file to
replace the model. If MINRISK_TOKEN is set, requests must carry it as a bearer token.
"""

import argparse
import logging
import os
import warnings

from minrisk.cli.options import tables
from minrisk.cli.output import note
from minrisk.cli.parser import Reads
from minrisk.errors import Notice

EXAMPLE = "  minrisk serve model.json --port 8000 --log decisions.jsonl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; one that other machines can reach needs MINRISK_TOKEN",
    )
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="8000 by default; 0 takes a free one"
    )
    parser.add_argument(
        "--log", type=Reads.DATA, metavar="FILE", help="append each decision, as JSON Lines"
    )
    tables.add_reason_codes_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # its fonts play no part in the form
    from minrisk.servers.http import serve
    from minrisk.servers.http.access import TOKEN_VARIABLE

    warnings.simplefilter("always", Notice)  # a model may come back, and that is news again
    serve(
        arguments.model,
        arguments.host,
        arguments.port,
        token=os.environ.get(TOKEN_VARIABLE, "").strip() or None,
        log="/dev/stdout" if arguments.log == "-" else arguments.log,
        reason_codes=arguments.reason_codes,
        on_ready=lambda url: note(f"Serving {arguments.model} at {url}"),
    )
