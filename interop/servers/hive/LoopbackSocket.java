package java.net;

import java.io.IOException;

/** Listens on loopback, whatever address was asked for. The class that it extends is private to this package. */
public class LoopbackSocket extends SocksSocketImpl {
    public static void useForAllServers() throws IOException {
        ServerSocket.setSocketFactory(LoopbackSocket::new);
    }

    @Override
    protected synchronized void bind(InetAddress address, int port) throws IOException {
        super.bind(InetAddress.getLoopbackAddress(), port);
    }
}
