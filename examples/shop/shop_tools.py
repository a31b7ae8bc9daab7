import os
from typing import Literal

import httpx2
from pydantic import Field

from assistant.tools import Arguments, Context, Effect, ToolError, read_tool, write_tool

shop = httpx2.Client(base_url=os.environ.get("SHOP_URL", "http://127.0.0.1:8100"), timeout=10)


class Search(Arguments):
    query: str = Field(description="A word from the product's name.", examples=["lamp"])
    category: Literal["lighting", "furniture"] | None = Field(None, description="Only this range.")


@read_tool()
def search_products(context: Context, arguments: Search) -> dict:
    """Finds products by name, with their SKU, price and stock. Use when the user asks what we
    sell. Do not use for orders that were already placed. Examples: "Got any desks?"."""
    found = shop.get("/products", params={"q": arguments.query, "category": arguments.category})
    products = found.raise_for_status().json()[:5]
    return {"products": [{k: p[k] for k in ("sku", "name", "price", "stock")} for p in products]}


class Order(Arguments):
    sku: str = Field(description="As search_products gave it.", examples=["ABC-12"])
    quantity: int = Field(1, ge=1, le=20, description="How many to buy.")


@write_tool(effect=Effect.IDEMPOTENT, guarded=("sku", "quantity"))
def create_order(context: Context, arguments: Order) -> dict:
    """Orders one product for the user. Use when they clearly ask to buy. Do not use to check a
    price: use search_products. Examples: "I'll take two", "Quiero comprarla"."""
    order = {"customer": context.user.username, **arguments.model_dump()}
    reply = shop.post("/orders", json=order, headers={"Idempotency-Key": context.idempotency_key})
    if reply.status_code == 409:
        raise ToolError("not_available", f"{reply.json()['detail']} Offer fewer, or search again.")
    return {"order_id": reply.raise_for_status().json()["id"]}
