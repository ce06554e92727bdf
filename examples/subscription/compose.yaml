# Freshet in front of a PostgreSQL, with a live view and an alert. See docs/subscriptions.md.
services:
  shop:
    image: postgres:18
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_PASSWORD: ${FRESHET_PASSWORD:?set it to the password that postgres is to have}
    ports:
      - 127.0.0.1:5433:5432
    volumes:
      - ./shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      # The image's first, private start does not listen on TCP.
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 2s
      retries: 30

  freshet:
    build: ../..
    environment:
      FRESHET_PASSWORD: ${FRESHET_PASSWORD}
      FRESHET_SECRET_SHOP: ${FRESHET_PASSWORD}
    ports:
      - 127.0.0.1:5432:5432
      - 127.0.0.1:8432:8432

  # Prints each message that it is sent.
  alerts:
    image: python:3-alpine
    command:
      - python
      - -uc
      - |
        from http.server import BaseHTTPRequestHandler, HTTPServer
        class Hook(BaseHTTPRequestHandler):
            def do_POST(self):
                print(self.rfile.read(int(self.headers["Content-Length"])).decode())
                self.send_response(204)
                self.end_headers()
        HTTPServer(("", 8080), Hook).serve_forever()

  # Runs freshet.sql, and ends.
  setup:
    image: postgres:18
    command: [psql, -h, freshet, -U, postgres, -v, ON_ERROR_STOP=1, -f, /freshet.sql]
    environment:
      PGPASSWORD: ${FRESHET_PASSWORD}
    volumes:
      - ./freshet.sql:/freshet.sql:ro
    depends_on:
      shop: {condition: service_healthy}
      freshet: {condition: service_healthy}
