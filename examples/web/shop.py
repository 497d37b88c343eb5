"""A shop with one page, which works out the price of an order."""

import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PRICE = 12
SHIPPING = 5


def bill(mugs):
    """Returns the lines of the bill, as labels and amounts."""
    goods = mugs * PRICE
    return [(f"Mugs × {mugs}", f"${goods}"), ("Shipping", f"${SHIPPING}"), ("Total", f"${goods + SHIPPING}")]


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        given = parse_qs(urlsplit(self.path).query).get("mugs", ["1"])[0]
        mugs = int(given) if given.isdecimal() else 1
        rows = "".join(f"<tr><th>{label}</th><td>{amount}</td></tr>" for label, amount in bill(mugs))
        page = Path(__file__).with_name("page.html").read_text("utf-8")
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page.replace("{mugs}", str(mugs)).replace("{rows}", rows).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("localhost", int(os.environ.get("GENESS_PORT", 8000))), Shop).serve_forever()
