version: v2
clean: true
plugins:
  - local: protoc-gen-ts_proto
    out: src/gen
    opt:
      - outputServices=generic-definitions
      - outputJsonMethods=false
      - useExactTypes=false
      - exportCommonSymbols=false
      - esModuleInterop=true
      - importSuffix=.ts
      - env=node
      - annotateFilesWithVersion=false
