"""Tools that a shop's other systems might add. Many are close neighbours of the help desk's."""

from assistant.tools import Tool
from assistant.tools.tool import Kind

# name | what it does | when the user … | arguments
NEIGHBOURS = """
cancel_order|Cancels an order that has not shipped|no longer wants an order|order_id reason
change_order_address|Changes where an order is delivered|gave the wrong address|order_id address
change_order_items|Changes the items of an order|wants another size or quantity|order_id sku
place_order|Places a new order|wants to buy something|sku quantity
repeat_order|Orders the items of an earlier order again|wants the same again|order_id
hold_order|Holds an order at the warehouse|will be away when it arrives|order_id date
get_order_history_export|Exports all past orders as a spreadsheet|wants a file of purchases|date
get_preorder_status|Looks up when a preorder is released|asks about an unreleased item|sku
track_parcel|Tracks a parcel by the carrier's tracking number|has a tracking number|tracking_number
get_delivery_proof|Fetches the signature or photo of a delivery|disputes a delivery|order_id
reschedule_delivery|Moves a delivery to another day|cannot be at home|order_id date
quote_shipping|Quotes shipping cost and time to an address|asks what delivery would cost|address sku
list_pickup_points|Lists parcel lockers and shops near an address|wants to collect|address
report_lost_parcel|Opens a claim with the carrier|says a parcel was lost|tracking_number
start_return|Starts the return of an item|wants to send something back|order_id sku reason
get_return_status|Looks up a return|asks whether a return has arrived|reference
get_return_label|Makes a prepaid return label|needs a label to print|reference
exchange_item|Exchanges an item for another|wants a replacement|order_id sku
issue_store_credit|Adds store credit|accepts credit in place of money back|amount reason
cancel_refund|Cancels a refund that is not yet paid|has changed their mind|reference
refund_shipping_fee|Refunds only the shipping fee of an order|had a late delivery|order_id
refund_subscription|Refunds the unused part of a subscription|left before its end|reference
dispute_charge|Disputes a card charge|does not recognise a payment|reference reason
get_payment_status|Looks up a card payment|asks whether a payment went through|reference
retry_payment|Tries a failed payment again|has fixed their card|order_id
pay_invoice|Pays an open invoice with the saved card|wants to pay an invoice|reference
correct_invoice|Corrects the name or tax number on an invoice|needs company details|reference text
email_invoice_copy|Emails a copy of an invoice to the account's address|lost the email|reference
list_overdue_invoices|Lists invoices that are past due|asks what they owe|
get_credit_note|Fetches a credit note|needs proof of a refund for accounts|reference
get_account_statement|Fetches a month's statement|wants all charges of a month|date
get_tax_certificate|Fetches a tax exemption certificate|asks about tax-free buying|date
scan_receipt|Reads a photographed till receipt|uploads a picture|reference
close_ticket|Closes a support ticket|says the problem is solved|ticket_id
reopen_ticket|Reopens a closed support ticket|says the problem is back|ticket_id reason
reply_to_ticket|Adds a reply to a support ticket|has more to say about a ticket|ticket_id text
escalate_ticket|Passes a support ticket to a manager|has waited too long|ticket_id reason
merge_tickets|Merges duplicate support tickets|opened two for one problem|ticket_id
rate_support|Records a rating of a support ticket|wants to give feedback|ticket_id text
report_website_bug|Reports a fault in the website or app|sees an error page|text
request_callback|Asks support to phone the user|prefers to talk|phone date
file_warranty_claim|Files a warranty claim|has a product that broke after months|order_id reason
book_repair|Books a repair|wants a broken product fixed|sku date
send_sms|Sends a text message|asks to text someone|phone text
send_gift_message|Sends a gift note with an order|wants to add a greeting|order_id text
resend_confirmation_email|Sends an order's confirmation email again|did not get it|order_id
send_password_reset|Emails a link to reset the password|cannot sign in|
change_email_address|Changes the account's email address|has a new address|email
unsubscribe_newsletter|Stops marketing email|gets too many emails|
invite_friend|Emails a referral invitation|wants to recommend the shop|email
share_wishlist|Emails a wishlist to someone|wants to share a list|email
search_products|Searches the product catalogue|looks for something to buy|query
search_forum|Searches the community forum|wants other customers' advice|query
search_manuals|Searches product manuals|asks how to assemble or use a product|query
search_reviews|Searches product reviews|asks what others think|query
get_legal_document|Fetches the terms or the privacy notice|asks for the legal text|query
get_opening_hours|Gives a shop's opening hours|asks when a shop is open|address
check_stock|Checks whether a product is in stock|asks if it is available|sku
get_service_status|Reports outages of the website and app|asks if the site is down|
list_recently_viewed|Lists products that the user looked at lately|lost track of an item|
get_loyalty_balance|Gives the user's loyalty points|asks about points|
"""
RECORDS = """subscription, saved address, payment method, gift card, coupon, wishlist, price alert,
product review, quote, purchase order, standing order, appointment, installation, trade-in,
insurance policy, instalment plan, team member, expense report, delivery preference, warranty,
gift registry, sample request, support contract, billing contact, donation, reservation"""
ACTIONS = """
get_{}|Looks up one of the user's {}s|asks about the status or details of one|reference
list_{}s|Lists the user's {}s, newest first|asks which they have|
create_{}|Creates a new {}|asks to open, add or start one|text
update_{}|Changes an existing {}|wants to correct or change one|reference text
cancel_{}|Cancels the user's {}|no longer wants it|reference reason
"""
ARGUMENTS = {
    "order_id": "The order's id, as given.",
    "ticket_id": "The ticket's id, TCK-<number>.",
    "reference": "Its reference number, as the user gave it.",
    "reason": "Why, in the user's words.",
    "address": "A postal address or a town.",
    "sku": "The product's code.",
    "quantity": "How many.",
    "date": "A day, as YYYY-MM-DD.",
    "tracking_number": "As printed by the carrier.",
    "amount": "How much, in the account's currency.",
    "text": "The details, as plain text.",
    "phone": "A phone number with its country code.",
    "email": "One email address.",
    "query": "The question, or its key words.",
}


def _tool(line) -> Tool:
    name, does, when, arguments = line.split("|")
    fields = {key: {"type": "string", "description": ARGUMENTS[key]} for key in arguments.split()}
    is_read = name.startswith(("get", "list", "search", "track", "check", "quote", "scan"))
    # In the help desk's own style and at its length, since length counts in the ranking.
    staff = "" if is_read else ", once staff approve"
    returns = (
        "the matching records, each with its id, date and status"
        if is_read
        else "its id and status"
    )
    return Tool(
        title=does,
        name=name.replace(" ", "_").replace("-", "_"),
        kind=Kind.READ if is_read else Kind.WRITE,
        description=(
            f"{does}{staff}. Use when the user {when}. Do not use otherwise. Returns {returns}."
        ),
        parameters={"type": "object", "properties": fields, "required": list(fields)},
        validate=dict,
        run=lambda context, arguments: {"ran": name},
    )


_lines = NEIGHBOURS.strip().splitlines() + [
    action.replace("{}", record.strip())
    for record in RECORDS.split(",")
    for action in ACTIONS.strip().splitlines()
]
# As module attributes, so that SAYSO_TOOLS can name this module.
globals().update({tool.name: tool for tool in map(_tool, _lines)})
