openapi: 3.1.0
info:
  title: Depot
  version: 1.0.0
  description: The stock list of a small warehouse. `python -m samples.depot_api` runs it.
servers:
  - url: http://127.0.0.1:8600/v1
security:
  - token: []
tags:
  - name: items
    description: What the depot keeps.
  - name: files
    description: Manuals and photos that belong to an item.

paths:
  /items:
    get:
      operationId: listItems
      tags: [items]
      summary: List items, oldest first.
      description: The `Link` header points to the next page, if there is one.
      parameters:
        - name: q
          in: query
          description: Only items whose name contains this text.
          schema: {type: string}
        - name: label
          in: query
          description: Only items that have all these labels.
          schema: {type: array, items: {type: string}}
        - name: page
          in: query
          schema: {type: integer, minimum: 1, default: 1}
        - name: per_page
          in: query
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
      responses:
        "200":
          description: One page of items.
          headers:
            Link:
              schema: {type: string}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Item"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createItem
      tags: [items]
      summary: Add an item to the depot.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Item"}
      responses:
        "201": {$ref: "#/components/responses/Item"}
        default: {$ref: "#/components/responses/Problem"}

  /items/{item_id}:
    parameters:
      - $ref: "#/components/parameters/ItemId"
    get:
      operationId: getItem
      tags: [items]
      summary: Fetch one item.
      responses:
        "200": {$ref: "#/components/responses/Item"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateItem
      tags: [items]
      summary: Change some fields of an item.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ItemFields"}
      responses:
        "200": {$ref: "#/components/responses/Item"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteItem
      tags: [items]
      summary: Remove an item and its files for good.
      responses:
        "204": {description: The item is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /items/{item_id}/files:
    parameters:
      - $ref: "#/components/parameters/ItemId"
    post:
      operationId: uploadFile
      tags: [files]
      summary: Attach a file to an item.
      description: A file of the same name is replaced.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, contentMediaType: application/octet-stream}
                caption: {type: string, description: What the file shows.}
      responses:
        "201":
          description: The stored file.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/File"}
        default: {$ref: "#/components/responses/Problem"}

  /items/{item_id}/files/{filename}:
    parameters:
      - $ref: "#/components/parameters/ItemId"
      - name: filename
        in: path
        required: true
        description: The name under which the file was uploaded.
        schema: {type: string}
    get:
      operationId: downloadFile
      tags: [files]
      summary: Fetch the content of an item's file.
      responses:
        "200":
          description: The file, in the media type that it was uploaded with.
          content:
            "*/*": {}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ItemId:
      name: item_id
      in: path
      required: true
      description: The item's id.
      schema: {type: integer}
  responses:
    Item:
      description: The item.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Item"}
    Problem:
      description: What went wrong.
      content:
        application/json:
          schema:
            type: object
            properties:
              error: {type: string}
  schemas:
    ItemFields:
      type: object
      properties:
        name: {type: string, minLength: 1}
        quantity: {type: integer, minimum: 0, description: How many are in stock.}
        shelf: {type: [string, "null"], description: "Where it is kept, or null for nowhere."}
        labels: {type: array, items: {type: string}}
    Item:
      allOf:
        - $ref: "#/components/schemas/ItemFields"
        - type: object
          required: [name]
          properties:
            id: {type: integer, readOnly: true}
            files: {type: array, readOnly: true, items: {$ref: "#/components/schemas/File"}}
    File:
      type: object
      properties:
        filename: {type: string}
        content_type: {type: string}
        size: {type: integer}
        caption: {type: string}
