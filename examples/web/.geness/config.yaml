service:
  start: python3 shop.py
  ready: python3 -c "import os, socket; socket.create_connection(('localhost', os.environ['GENESS_PORT']))"
