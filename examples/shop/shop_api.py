"""A tiny shop that stands in for your own system: python shop_api.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

PRODUCTS: list[dict[str, Any]] = [
    {"sku": "LMP-01", "name": "Desk lamp", "category": "lighting", "price": "39.00", "stock": 5},
    {"sku": "LMP-02", "name": "Floor lamp", "category": "lighting", "price": "89.00", "stock": 1},
    {"sku": "DSK-01", "name": "Oak desk", "category": "furniture", "price": "420.00", "stock": 2},
]


class Shop(HTTPServer):
    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.products = {product["sku"]: dict(product) for product in PRODUCTS}
        # By idempotency key.
        self.orders: dict[str, dict[str, Any]] = {}


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        """GET /products?q=lamp&category=lighting"""
        query = dict(parse_qsl(urlsplit(self.path).query))
        found = [
            product
            for product in self.server.products.values()
            if query.get("q", "").lower() in product["name"].lower()
            and query.get("category") in (None, product["category"])
        ]
        self.reply(200, found)

    def do_POST(self) -> None:
        """POST /orders with {customer, sku, quantity}, and an Idempotency-Key header"""
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key, orders = self.headers["Idempotency-Key"], self.server.orders
        product = self.server.products.get(order["sku"])
        if key in orders:
            self.reply(200, orders[key])
        elif not product:
            self.reply(409, {"detail": f"There is no product {order['sku']}."})
        elif product["stock"] < order["quantity"]:
            self.reply(409, {"detail": f"Only {product['stock']} left."})
        else:
            product["stock"] -= order["quantity"]
            orders[key] = {"id": f"SHOP-{len(orders) + 1}", **order}
            self.reply(201, orders[key])

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    Shop(int(sys.argv[1]) if sys.argv[1:] else 8100).serve_forever()
