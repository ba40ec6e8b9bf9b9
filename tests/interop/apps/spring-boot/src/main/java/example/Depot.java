package example;

import jakarta.validation.constraints.NotNull;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.*;
import org.springframework.web.multipart.MultipartFile;

/** A depot in Spring Boot. springdoc serves its document at /v3/api-docs. */
@SpringBootApplication
@RestController
public class Depot {
  public record Crate(@NotNull String wood, @NotNull Integer slats, String note) {}

  private Crate crate = new Crate("oak", 3, "fragile");

  @PostMapping("/scans")
  public Map<String, String> upload(@RequestParam MultipartFile scan, @RequestParam String label)
      throws IOException {
    String hex = HexFormat.of().formatHex(scan.getBytes());
    return Map.of("label", label, "filename", scan.getOriginalFilename(), "hex", hex);
  }

  @PatchMapping("/crates/{id}")
  public Crate update(@PathVariable long id, @RequestBody Crate changes) {
    crate =
        new Crate(
            changes.wood() == null ? crate.wood() : changes.wood(),
            changes.slats() == null ? crate.slats() : changes.slats(),
            changes.note() == null ? crate.note() : changes.note());
    return crate;
  }

  @GetMapping("/files/{*path}")
  public Map<String, String> read(@PathVariable String path) {
    return Map.of("path", path.substring(1));
  }

  public static void main(String[] arguments) {
    var context = SpringApplication.run(Depot.class, arguments);
    System.out.println(
        "Listening on port " + context.getEnvironment().getProperty("local.server.port"));
  }
}
