# Freshet beside a DataStream server that serves a sample CSV file. See docs/installing.md.
services:
  freshet:
    build: .
    environment:
      FRESHET_PASSWORD: ${FRESHET_PASSWORD:?set it to the password that postgres is to have}
    ports:
      - 127.0.0.1:5432:5432
      - 127.0.0.1:8432:8432
    volumes:
      - data:/data
      - backup:/backup
    restart: unless-stopped

  # It has no API key, so its port is not published: Freshet reaches it as datastream:4444.
  datastream:
    build: .
    command: [datastream, --config, datastream.json]
    working_dir: /sources
    volumes:
      - ./examples/datastream:/sources:ro
    # The image's check asks for a database server.
    healthcheck:
      disable: true
    restart: unless-stopped

volumes:
  data:
  backup:
