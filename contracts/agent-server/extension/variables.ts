/** These addresses appear only in headers. Nothing connects to them. */
export const APP_HOST = "localhost:4100";
export const APP_ORIGIN = `http://${APP_HOST}`;

/** One origin for each way in which an operator can allow a web page. */
export const ALLOWED_ORIGINS = [
  "https://canvas.example",
  "https://team-7.preview.example",
  "http://docker-host.example:3000",
];

export const EXTENSION_VARIABLES = {
  OH_APP_BACKEND_PUBLIC_URL: `${APP_ORIGIN}/`,
  OH_ALLOW_CORS_ORIGINS_0: "https://canvas.example",
  OH_ALLOW_CORS_ORIGIN_REGEX: "https://team-[0-9]+[.]preview[.]example",
  DOCKER_HOST_ADDR: "docker-host.example",
};
