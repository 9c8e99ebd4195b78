openapi: 3.0.3
info: { title: Corner Shop, version: 1.5, description: "Sells things.\n\nAt length." }
servers:
  - url: https://{region}.shop.example/{stage}/
    variables: { region: { default: eu }, stage: { default: v2 } }
security: [{ key: [] }]
x-text: &text { type: string }
paths:
  /ping:
    get: { security: [], responses: { 200: { description: Up. } } }
  /orders:
    get:
      operationId: listOrders
      tags: [Orders]
      parameters:
        - { name: q, in: query, schema: *text }
        - { name: tag, in: query, schema: { type: array, items: *text } }
        - { name: ids, in: query, explode: false, schema: { type: array } }
        - { name: state, in: query, schema: { <<: *text, enum: [open, no] } }
        - { name: by, in: query, style: deepObject, schema: { type: object, properties: { day: *text } } }
        - { name: X-Trace, in: header, schema: *text }
        - { name: X-Api-Key, in: header, required: true, schema: *text }
        - { name: theme, in: cookie, schema: *text }
  /orders/{id}:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    patch:
      operationId: orders.update
      tags: [Orders]
      requestBody:
        content:
          application/xml: {}
          application/merge-patch+json: { schema: { $ref: "#/components/schemas/Order" } }
    head: { tags: [Orders] }
  /orders/{id}/photo:
    put: { tags: [Orders], requestBody: { content: { image/png: {} } } }
  /sessions:
    post:
      operationId: finish
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { user: *text, password: *text } }
  /batch:
    post:
      operationId: batch
      requestBody: { required: true, content: { application/json: { schema: { type: array } } } }
  /remote:
    get: { parameters: [{ $ref: "common.yaml#/Page" }] }
    post: { servers: [{ url: "https://other.example" }] }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Api-Key }
  parameters:
    Id: { name: id, in: path, required: true, schema: *text }
  schemas:
    Order:
      allOf:
        - required: [id, created]
          properties:
            id: { type: integer, minimum: 0, exclusiveMinimum: true, maximum: 18446744073709551615 }
            created: { type: string, readOnly: true }
        - properties:
            gift note: { type: string, nullable: true, default: null }
            parent: { $ref: "#/components/schemas/Order" }
