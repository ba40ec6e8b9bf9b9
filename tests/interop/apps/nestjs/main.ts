// A depot in NestJS. @nestjs/swagger serves its document at /api-json.
import "reflect-metadata";
import { Body, Controller, Get, Module, Param, Patch, Post } from "@nestjs/common";
import { UploadedFile, UseInterceptors } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { FileInterceptor } from "@nestjs/platform-express";
import { ApiProperty, DocumentBuilder, PartialType, SwaggerModule } from "@nestjs/swagger";

class ScanDto {
  @ApiProperty({ type: "string", format: "binary" }) scan: unknown;
  @ApiProperty() label: string;
}

class CrateDto {
  @ApiProperty() wood: string;
  @ApiProperty() slats: number | null;
  @ApiProperty({ nullable: true }) note: string | null;
}

class UpdateCrateDto extends PartialType(CrateDto) {}

const crate = { wood: "oak", slats: 3, note: "fragile" };

@Controller()
class DepotController {
  @Post("scans")
  @UseInterceptors(FileInterceptor("scan"))
  upload(@UploadedFile() scan: { originalname: string; buffer: Buffer }, @Body() form: ScanDto) {
    return { label: form.label, filename: scan.originalname, hex: scan.buffer.toString("hex") };
  }

  @Patch("crates/:id")
  update(@Param("id") id: number, @Body() changes: UpdateCrateDto) {
    return Object.assign(crate, changes);
  }

  @Get("files/*path")
  read(@Param("path") path: string[]) {
    return { path: path.join("/") };
  }
}

@Module({ controllers: [DepotController] })
class DepotModule {}

const app = await NestFactory.create(DepotModule, { logger: ["error"] });
const about = new DocumentBuilder().setTitle("Depot").build();
SwaggerModule.setup("api", app, SwaggerModule.createDocument(app, about));
await app.listen(0, "127.0.0.1");
console.log(`Listening on port ${app.getHttpServer().address().port}`);
