import io.unitycatalog.server.UnityCatalogServer;

/** Starts the catalog on loopback. The stock main() also opens a proxy port on every interface. */
public class LoopbackUnityCatalog {
  public static void main(String[] args) throws InterruptedException {
    UnityCatalogServer.builder().port(Integer.parseInt(args[0])).build().start();
    Thread.currentThread().join();
  }
}
