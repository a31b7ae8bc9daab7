"""One tool of each kind, over a `world` that tests can watch and disturb."""

from decimal import Decimal

from pydantic import BaseModel, Field

from assistant.tools import Arguments, Context, Effect, ToolError, read_tool, write_tool
from project.accounts.models import Tenant


class World:
    def reset(self):
        self.lookups = []
        # What `look_up` gives for these keys.
        self.records = {}
        self.letters = []
        # By idempotency key; `charge_tries` has every try.
        self.charges = {}
        self.charge_tries = []
        self.balance = Decimal(100)
        self.barred = set()
        # Called inside a tool, before and after its effect.
        self.before = self.after = lambda: None


world = World()
world.reset()


def is_not_barred(user):
    return user.username not in world.barred


class Lookup(Arguments):
    key: str


@read_tool(permitted=is_not_barred, untrusted=("reviews.text",))
def look_up(context: Context, arguments: Lookup):
    """Looks a key up."""
    world.before()
    world.lookups.append((context.user.username, arguments.key))
    if arguments.key == "missing":
        raise ToolError("not_found", "There is no such key.")
    return world.records.get(arguments.key, {"value": f"value of {arguments.key}"})


class Letter(Arguments):
    to: str
    text: str = "Hello"
    pin: str = ""


@write_tool(permitted=is_not_barred, guarded=("to",), sensitive=("pin",))
def post_letter(context: Context, arguments: Letter):
    """Posts a letter, which cannot be taken back."""
    world.before()
    world.letters.append((context.user.username, arguments.to, arguments.text))
    world.after()
    return {"letter": len(world.letters)}


class Company(Arguments):
    name: str = Field(min_length=2)


class Balance(BaseModel):
    balance: Decimal


def balance(context, arguments) -> Balance:
    return Balance(balance=world.balance)


@write_tool(effect=Effect.DATABASE, facts=balance)
def add_company(context: Context, arguments: Company):
    """Adds a row to our own database."""
    world.before()
    company = Tenant.objects.create(name=arguments.name)
    world.after()
    return {"company": company.pk}


class Charge(Arguments):
    amount: Decimal = Field(gt=0)


class Exposure(BaseModel):
    with_pending: Decimal


def affordable(context, arguments) -> Balance:
    if arguments.amount > world.balance:
        raise ToolError("too_much", "That is more than the balance.")
    return Balance(balance=world.balance)


def exposure(arguments, facts, pending) -> Exposure:
    return Exposure(with_pending=arguments.amount + sum(other.amount for other in pending))


@write_tool(effect=Effect.IDEMPOTENT, facts=affordable, totals=exposure, guarded=("amount",))
def charge(context: Context, arguments: Charge):
    """Charges a card, through an API that takes an idempotency key."""
    world.before()
    world.charge_tries.append(context.idempotency_key)
    world.charges.setdefault(context.idempotency_key, arguments.amount)
    world.after()
    return {"charged": arguments.amount}
