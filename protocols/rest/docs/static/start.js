// The swagger-ui files beside this one are swagger-ui-dist 5.36.0, unchanged: see LICENSE and NOTICE.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#api",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null, // the default sends the description to an outside service
});
