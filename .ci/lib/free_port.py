"""Prints a free loopback port, and keeps the kernel from giving it to anyone else for a minute.

Closing a connection leaves the port in TIME_WAIT. Requests for "any port" skip it then, while a
server that asks for it by number, with address reuse on, still gets it.
"""

import socket

with socket.create_server(("127.0.0.1", 0), reuse_port=True) as listener:
    address: tuple[str, int] = listener.getsockname()
    with socket.create_connection(address):
        listener.accept()[0].close()
    print(address[1])
