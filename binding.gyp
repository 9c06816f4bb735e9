# The DbgEng addon for node-gyp, on Windows. CMakeLists.txt builds the same sources, and on other systems too.
{
  "targets": [
    {
      "target_name": "ringside-mcp",
      "sources": ["<!@(node -p \"require('fs').readFileSync('native/sources.txt', 'utf8')\")"],
      "include_dirs": [
        "<!(node -p \"require('node-addon-api').include_dir\")",
        "<!(node -e \"import('./scripts/home.mjs').then((home) => console.log(home.engineHeaders()))\")",
      ],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS", "UNICODE", "_UNICODE"],
      "defines!": ["_HAS_EXCEPTIONS=0"],
      "libraries": ["uuid.lib", "ole32.lib", "oleaut32.lib", "version.lib", "crypt32.lib"],
      "msvs_settings": {
        "VCCLCompilerTool": {
          "ExceptionHandling": 1,
          "AdditionalOptions": ["/std:c++20", "/utf-8", "/permissive-"],
          "AdditionalOptions!": ["-std:c++17"],
        },
      },
    },
  ],
}
