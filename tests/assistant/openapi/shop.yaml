openapi: 3.0.3
info: {title: Shop, version: 2026-01-01}
servers: [{url: "https://elsewhere.invalid"}]
paths:
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
      - {name: customer_id, in: query, schema: {type: string}}
    get:
      operationId: getOrder
      summary: Look up an order. It must exist.
      responses:
        200:
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
    patch:
      operationId: changeOrder
      summary: Change an order
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
components:
  schemas:
    Order:
      type: object
      required: [total]
      properties:
        id: {type: integer}
        customer_id: {type: string}
        status: {type: string, enum: [open, closed], default: open}
        country: {type: string, enum: [NO, SE], nullable: true}
        total: {type: number, readOnly: true}
        replaces: {$ref: "#/components/schemas/Order"}
