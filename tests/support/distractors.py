"""Tools that a shop's other systems might add. Many are close neighbours of the help desk's."""

from assistant.tools import Tool
from assistant.tools.tool import Kind

# name | what it does | when the user … | arguments
#     three example requests, as each of the help desk's tools has
NEIGHBOURS = """
cancel_order|Cancels an order that has not shipped|no longer wants an order|order_id reason
    Call off my order|I ordered this by mistake|Anula mi pedido
change_order_address|Changes where an order is delivered|gave the wrong address|order_id address
    Deliver it to my office instead|I typed the wrong street|Cambia la dirección del pedido
change_order_items|Changes the items of an order|wants another size or quantity|order_id sku
    Make that two instead of one|I picked the wrong size|Cambia los artículos del pedido
place_order|Places a new order|wants to buy something|sku quantity
    I'll take two of these|Buy this for me|Quiero comprar esto
repeat_order|Orders the items of an earlier order again|wants the same again|order_id
    Same as last time, please|Reorder my last purchase|Repite mi último pedido
hold_order|Holds an order at the warehouse|will be away when it arrives|order_id date
    Don't ship it until I'm back|Pause my delivery|Retén mi pedido unos días
get_order_history_export|Exports all past orders as a spreadsheet|wants a file of purchases|date
    Download all my purchases|I need my order history as a CSV|Exporta mi historial de pedidos
get_preorder_status|Looks up when a preorder is released|asks about an unreleased item|sku
    When does my preorder ship?|Has the release date moved?|¿Cuándo sale mi preventa?
track_parcel|Tracks a parcel by the carrier's tracking number|has a tracking number|tracking_number
    Where is the package with this number?|Trace this shipment|Rastrea este paquete
get_delivery_proof|Fetches the signature or photo of a delivery|disputes a delivery|order_id
    Who signed for my package?|It says delivered but I have nothing|¿Quién firmó la entrega?
reschedule_delivery|Moves a delivery to another day|cannot be at home|order_id date
    Can it arrive on Saturday instead?|I won't be in that day|Cambia el día de entrega
quote_shipping|Quotes shipping cost and time to an address|asks what delivery would cost|address sku
    How much is postage to Leeds?|How long would delivery take?|¿Cuánto cuesta el envío a Lima?
list_pickup_points|Lists parcel lockers and shops near an address|wants to collect|address
    Is there a locker near me?|Where can I collect it?|¿Dónde puedo recogerlo?
report_lost_parcel|Opens a claim with the carrier|says a parcel was lost|tracking_number
    My package never came|The courier lost it|Mi paquete se ha perdido
start_return|Starts the return of an item|wants to send something back|order_id sku reason
    I'd like to send these shoes back|It doesn't fit, take it back|Quiero devolver un artículo
get_return_status|Looks up a return|asks whether a return has arrived|reference
    Did you receive what I sent back?|Any news on my return?|¿Cómo va mi devolución?
get_return_label|Makes a prepaid return label|needs a label to print|reference
    I need a shipping label|Print my return slip|Necesito la etiqueta de devolución
exchange_item|Exchanges an item for another|wants a replacement|order_id sku
    Swap it for a larger one|Replace this faulty unit|Quiero cambiarlo por otro
issue_store_credit|Adds store credit|accepts credit in place of money back|amount reason
    I'll take a voucher instead|Put it on my account balance|Prefiero saldo en la tienda
cancel_refund|Cancels a refund that is not yet paid|has changed their mind|reference
    I'll keep it after all|Stop that refund|Anula el reembolso
refund_shipping_fee|Refunds only the shipping fee of an order|had a late delivery|order_id
    Give me the postage back|I paid for express and it was late|Reembolsa los gastos de envío
refund_subscription|Refunds the unused part of a subscription|left before its end|reference
    Pay back my remaining months|I want the rest of my plan back|Reembolsa mi suscripción
dispute_charge|Disputes a card charge|does not recognise a payment|reference reason
    I was billed twice|I never made this purchase|No reconozco este cargo
get_payment_status|Looks up a card payment|asks whether a payment went through|reference
    Was my card charged?|Did the money reach you?|¿Se ha cobrado mi pago?
retry_payment|Tries a failed payment again|has fixed their card|order_id
    Try my card again|The payment was declined, run it again|Reintenta el pago
pay_invoice|Pays an open invoice with the saved card|wants to pay an invoice|reference
    Settle this bill|Charge the invoice to my card|Paga esta factura
correct_invoice|Corrects the name or tax number on an invoice|needs company details|reference text
    Put my VAT number on the bill|The company name is wrong|Corrige los datos de la factura
email_invoice_copy|Emails a copy of an invoice to the account's address|lost the email|reference
    Send me that bill again|Mail me a duplicate receipt|Envíame una copia de la factura
list_overdue_invoices|Lists invoices that are past due|asks what they owe|
    Do I have unpaid bills?|How much do I owe?|¿Tengo facturas vencidas?
get_credit_note|Fetches a credit note|needs proof of a refund for accounts|reference
    My accountant needs the credit memo|Document that refund for me|Necesito la nota de crédito
get_account_statement|Fetches a month's statement|wants all charges of a month|date
    What was I billed in March?|Show last month's charges|Quiero el extracto del mes
get_tax_certificate|Fetches a tax exemption certificate|asks about tax-free buying|date
    I need my VAT exemption form|Am I registered as tax exempt?|Necesito el certificado fiscal
scan_receipt|Reads a photographed till receipt|uploads a picture|reference
    Here's a photo of my receipt|Read this picture|Escanea este recibo
close_ticket|Closes a support ticket|says the problem is solved|ticket_id
    It's sorted, close the case|Mark my issue as resolved|Cierra mi ticket
reopen_ticket|Reopens a closed support ticket|says the problem is back|ticket_id reason
    It has happened again|That case was closed too soon|Vuelve a abrir mi caso
reply_to_ticket|Adds a reply to a support ticket|has more to say about a ticket|ticket_id text
    Add this to my case|Answer the agent for me|Responde a mi ticket
escalate_ticket|Passes a support ticket to a manager|has waited too long|ticket_id reason
    I want a supervisor on this case|Make my complaint urgent|Pasa mi caso a un responsable
merge_tickets|Merges duplicate support tickets|opened two for one problem|ticket_id
    These two cases are the same|Combine my tickets|Une mis dos tickets
rate_support|Records a rating of a support ticket|wants to give feedback|ticket_id text
    Five stars for that agent|The help I got was poor|Quiero valorar el soporte
report_website_bug|Reports a fault in the website or app|sees an error page|text
    Checkout keeps crashing|This button is broken|La web da un error
request_callback|Asks support to phone the user|prefers to talk|phone date
    Ring me this afternoon|I want to speak to a person|Llámame por teléfono
file_warranty_claim|Files a warranty claim|has a product that broke after months|order_id reason
    It died and is still under guarantee|Claim for my defective blender|Quiero reclamar la garantía
book_repair|Books a repair|wants a broken product fixed|sku date
    Can you mend my screen?|Get a technician to service it|Necesito una reparación
send_sms|Sends a text message|asks to text someone|phone text
    Text my wife that it shipped|Message this mobile|Manda un SMS
send_gift_message|Sends a gift note with an order|wants to add a greeting|order_id text
    Add a birthday card|Write a note for the recipient|Añade una dedicatoria al regalo
resend_confirmation_email|Sends an order's confirmation email again|did not get it|order_id
    No confirmation reached my inbox|Send the order email again|Reenvía el correo de confirmación
send_password_reset|Emails a link to reset the password|cannot sign in|
    I forgot my password|I'm locked out of my account|Olvidé mi contraseña
change_email_address|Changes the account's email address|has a new address|email
    Use my work email from now on|Update my login email|Cambia mi correo
unsubscribe_newsletter|Stops marketing email|gets too many emails|
    No more promotions|Take me off your mailing list|Dame de baja del boletín
invite_friend|Emails a referral invitation|wants to recommend the shop|email
    Refer my colleague|Send my friend an invite|Invita a un amigo
share_wishlist|Emails a wishlist to someone|wants to share a list|email
    Send my list to my mum|Let him see what I want|Comparte mi lista de deseos
search_products|Searches the product catalogue|looks for something to buy|query
    Do you sell desk lamps?|Show me headphones under 50|Busco una silla
search_forum|Searches the community forum|wants other customers' advice|query
    Has anyone else had this problem?|What does the community suggest?|Busca en el foro
search_manuals|Searches product manuals|asks how to assemble or use a product|query
    How do I put this shelf together?|I need the instructions|¿Cómo se monta esta mesa?
search_reviews|Searches product reviews|asks what others think|query
    Is this model any good?|What are its ratings?|¿Qué opiniones tiene?
get_legal_document|Fetches the terms or the privacy notice|asks for the legal text|query
    Show me your privacy policy|What are the terms and conditions?|Quiero ver el aviso legal
get_opening_hours|Gives a shop's opening hours|asks when a shop is open|address
    What time do you close?|Is the store open on Sunday?|¿Cuál es el horario de la tienda?
check_stock|Checks whether a product is in stock|asks if it is available|sku
    Do you have any left?|Is it sold out?|¿Quedan existencias?
get_service_status|Reports outages of the website and app|asks if the site is down|
    Is the app offline?|Is there an outage?|¿Está caída la web?
list_recently_viewed|Lists products that the user looked at lately|lost track of an item|
    What was I browsing yesterday?|Show my viewing history|¿Qué productos vi ayer?
get_loyalty_balance|Gives the user's loyalty points|asks about points|
    How many rewards have I earned?|Check my points|¿Cuántos puntos tengo?
"""
RECORDS = """subscription/suscripción, saved address/dirección guardada,
payment method/método de pago, gift card/tarjeta regalo, coupon/cupón, wishlist/lista de deseos,
price alert/alerta de precio, product review/reseña, quote/presupuesto,
purchase order/orden de compra, standing order/pedido periódico, appointment/cita,
installation/instalación, trade-in/canje, insurance policy/póliza de seguro,
instalment plan/plan de cuotas, team member/miembro del equipo, expense report/informe de gastos,
delivery preference/preferencia de entrega, warranty/garantía, gift registry/lista de regalos,
sample request/solicitud de muestra, support contract/contrato de soporte,
billing contact/contacto de facturación, donation/donación, reservation/reserva"""
ACTIONS = """
get_{0}|Looks up one of the user's {0}s|asks about the status or details of one|reference
    Any news on my {0}?|Is this {0} still active?|¿Cómo va mi {1}?
list_{0}s|Lists the user's {0}s, newest first|asks which they have|
    Show all my {0}s|Do I have any {0}s?|Muestra cada {1} que tengo
create_{0}|Creates a new {0}|asks to open, add or start one|text
    Set up a {0} for me|I need another {0}|Quiero añadir {1}
update_{0}|Changes an existing {0}|wants to correct or change one|reference text
    My {0} is wrong|Amend this {0}|Cambia mi {1}
cancel_{0}|Cancels the user's {0}|no longer wants it|reference reason
    Get rid of my {0}|Stop this {0}|Anula mi {1}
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
    name, does, when, arguments, *requests = line.split("|")
    examples = ", ".join(f'"{request}"' for request in requests)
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
            f"{does}{staff}. Use when the user {when}. Do not use otherwise. Returns {returns}. "
            f"Examples: {examples}"
        ),
        parameters={"type": "object", "properties": fields, "required": list(fields)},
        validate=dict,
        run=lambda context, arguments: {"ran": name},
    )


_table = NEIGHBOURS + "".join(
    ACTIONS.format(*record.strip().split("/")) for record in RECORDS.split(",")
)
_lines = filter(None, _table.replace("\n    ", "|").splitlines())
# As module attributes, so that SAYSO_TOOLS can name this module.
globals().update({tool.name: tool for tool in map(_tool, _lines)})
