// Generated from openapi.json by `npm run generate`. Don't edit it.

export interface paths {
    "/v1/info": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Describe the cluster */
        get: operations["getInfo"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List sandboxes, newest first */
        get: operations["listSandboxes"];
        put?: never;
        /** Create a sandbox */
        post: operations["createSandbox"];
        /** Delete every sandbox that matches. The header Kilnbox-Deleted says how many there were */
        delete: operations["deleteSandboxes"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/get-or-create": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give the sandbox with this name, creating it if there is none */
        post: operations["getOrCreateSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/fork": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Copy a sandbox, as it is now, into new ones */
        post: operations["forkSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a sandbox */
        get: operations["getSandbox"];
        put?: never;
        post?: never;
        /** Delete a sandbox */
        delete: operations["deleteSandbox"];
        options?: never;
        head?: never;
        /** Change a sandbox's name, labels, variables or lifecycle */
        patch: operations["patchSandbox"];
        trace?: never;
    };
    "/v1/sandboxes/{id}/pause": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Save a sandbox, and free its CPU and memory */
        post: operations["pauseSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/resume": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Wake a paused sandbox */
        post: operations["resumeSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/revert": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Put a sandbox back to a snapshot */
        post: operations["revertSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/resize": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Change a sandbox's CPU, memory or disk */
        post: operations["resizeSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/recover": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Boot a failed sandbox from its disk, under its id */
        post: operations["recoverSandbox"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/snapshots": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Save a sandbox as it is now, and let it carry on */
        post: operations["createSnapshot"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/snapshots": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List snapshots, newest first */
        get: operations["listSnapshots"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/snapshots/{snapshot}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a snapshot, by id or name */
        get: operations["getSnapshot"];
        put?: never;
        post?: never;
        /** Delete a snapshot */
        delete: operations["deleteSnapshot"];
        options?: never;
        head?: never;
        /** Change the size of a snapshot's pool */
        patch: operations["patchSnapshot"];
        trace?: never;
    };
    "/v1/images": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List your images and the published ones */
        get: operations["listImages"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/images/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read an image */
        get: operations["getImage"];
        /** Give an image this name too */
        put: operations["tagImage"];
        post?: never;
        /** Remove an image's name */
        delete: operations["deleteImage"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/images/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /** Let every organization use an image, by this name */
        put: operations["publishImage"];
        post?: never;
        /** Remove a published name */
        delete: operations["unpublishImage"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/builds": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the newest builds */
        get: operations["listBuilds"];
        put?: never;
        /** Import or build an image */
        post: operations["createBuild"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/builds/{buildId}/upload": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /** Send the archive that a build waits for, which begins it */
        put: operations["uploadToBuild"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/builds/{buildId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a build */
        get: operations["getBuild"];
        put?: never;
        post?: never;
        /** Cancel a build */
        delete: operations["cancelBuild"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/builds/{buildId}/log": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream a build's log, and then its outcome */
        get: operations["followBuild"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/build-cache": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Empty the cache of layers */
        delete: operations["clearBuildCache"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/volumes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List volumes */
        get: operations["listVolumes"];
        put?: never;
        /** Create a volume, or clone one */
        post: operations["createVolume"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/volumes/{volume}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a volume, by id or name */
        get: operations["getVolume"];
        put?: never;
        post?: never;
        /** Delete a volume */
        delete: operations["deleteVolume"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/control-url": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Sign a URL for working in this sandbox alone */
        post: operations["createControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/urls/{urlId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Revoke a signed URL, an SSH token or a TCP address, or with the id `e2b` the sandbox's E2B tokens */
        delete: operations["revokeUrl"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what a control URL is for */
        get: operations["getGrant"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/signing-keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Sign URLs with a new key from now on */
        post: operations["rotateSigningKey"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/exec": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Run a command and wait for it */
        post: operations["exec"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/exec": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Run a command and wait for it */
        post: operations["execByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List running and recent commands */
        get: operations["listProcesses"];
        put?: never;
        /** Start a command in the background */
        post: operations["startProcess"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List running and recent commands */
        get: operations["listProcessesByControlUrl"];
        put?: never;
        /** Start a command in the background */
        post: operations["startProcessByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a process, or wait for it */
        get: operations["getProcess"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a process, or wait for it */
        get: operations["getProcessByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}/output": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream a process's output from an offset */
        get: operations["streamOutput"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}/output": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream a process's output from an offset */
        get: operations["streamOutputByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}/stdin": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Write to a process's stdin, or close it */
        post: operations["writeStdin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}/stdin": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Write to a process's stdin, or close it */
        post: operations["writeStdinByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}/signal": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Signal a process's group */
        post: operations["signalProcess"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}/signal": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Signal a process's group */
        post: operations["signalProcessByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}/resize": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Resize a process's terminal */
        post: operations["resizeTerminal"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}/resize": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Resize a process's terminal */
        post: operations["resizeTerminalByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/processes/{processId}/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Attach to a process by WebSocket */
        get: operations["attachTerminal"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/processes/{processId}/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Attach to a process by WebSocket */
        get: operations["attachTerminalByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a file, or a Range of it */
        get: operations["readFile"];
        /** Write a file, whole or not at all, making its folders */
        put: operations["writeFile"];
        post?: never;
        /** Remove a file or a folder */
        delete: operations["removeFile"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a file, or a Range of it */
        get: operations["readFileByControlUrl"];
        /** Write a file, whole or not at all, making its folders */
        put: operations["writeFileByControlUrl"];
        post?: never;
        /** Remove a file or a folder */
        delete: operations["removeFileByControlUrl"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/archive": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what is in a folder, as tar */
        get: operations["readArchive"];
        /** Unpack a tar archive into a folder */
        put: operations["writeArchive"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/archive": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what is in a folder, as tar */
        get: operations["readArchiveByControlUrl"];
        /** Unpack a tar archive into a folder */
        put: operations["writeArchiveByControlUrl"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/mkdir": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a folder, and those above it */
        post: operations["mkdir"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/mkdir": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a folder, and those above it */
        post: operations["mkdirByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/chmod": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Set a file's mode */
        post: operations["chmod"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/chmod": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Set a file's mode */
        post: operations["chmodByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/move": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Rename a file or a folder */
        post: operations["move"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/move": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Rename a file or a folder */
        post: operations["moveByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/symlink": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a symlink at `path` that holds `to` */
        post: operations["symlink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/symlink": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a symlink at `path` that holds `to` */
        post: operations["symlinkByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/stat": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Describe a file, not following a symlink */
        get: operations["statFile"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/stat": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Describe a file, not following a symlink */
        get: operations["statFileByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/list": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List a folder, to a depth */
        get: operations["listFiles"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/list": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List a folder, to a depth */
        get: operations["listFilesByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/watch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream the changes in a folder */
        get: operations["watchFiles"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/watch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream the changes in a folder */
        get: operations["watchFilesByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Find the lines that match a pattern */
        get: operations["searchFiles"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Find the lines that match a pattern */
        get: operations["searchFilesByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/glob": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Find the files and folders that match a glob */
        get: operations["globFiles"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/glob": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Find the files and folders that match a glob */
        get: operations["globFilesByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/files/replace": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replace exact text in a file */
        post: operations["replaceInFile"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/files/replace": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replace exact text in a file */
        post: operations["replaceInFileByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/code": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Run a cell in a context that keeps its state */
        post: operations["runCode"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/code": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Run a cell in a context that keeps its state */
        post: operations["runCodeByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/code/contexts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List contexts */
        get: operations["listContexts"];
        put?: never;
        /** Start a context of its own */
        post: operations["createContext"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/code/contexts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List contexts */
        get: operations["listContextsByControlUrl"];
        put?: never;
        /** Start a context of its own */
        post: operations["createContextByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/code/contexts/{contextId}/interrupt": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Interrupt the cell that is running */
        post: operations["interruptContext"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/code/contexts/{contextId}/interrupt": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Interrupt the cell that is running */
        post: operations["interruptContextByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/code/contexts/{contextId}/restart": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give a context a new interpreter */
        post: operations["restartContext"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/code/contexts/{contextId}/restart": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give a context a new interpreter */
        post: operations["restartContextByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/code/contexts/{contextId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** End a context and all that it started */
        delete: operations["deleteContext"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/code/contexts/{contextId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** End a context and all that it started */
        delete: operations["deleteContextByControlUrl"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/clone": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Clone a repository to `path` */
        post: operations["gitClone"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/clone": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Clone a repository to `path` */
        post: operations["gitCloneByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read the branch and the changed files */
        post: operations["gitStatus"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read the branch and the changed files */
        post: operations["gitStatusByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/add": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stage files, or all changes */
        post: operations["gitAdd"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/add": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stage files, or all changes */
        post: operations["gitAddByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/commit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Commit what is staged */
        post: operations["gitCommit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/commit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Commit what is staged */
        post: operations["gitCommitByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/branch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List branches, after making or deleting one */
        post: operations["gitBranch"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/branch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List branches, after making or deleting one */
        post: operations["gitBranchByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/checkout": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Switch to a branch or a revision */
        post: operations["gitCheckout"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/checkout": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Switch to a branch or a revision */
        post: operations["gitCheckoutByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/log": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List commits, newest first */
        post: operations["gitLog"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/log": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** List commits, newest first */
        post: operations["gitLogByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/diff": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Show changes as a patch */
        post: operations["gitDiff"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/diff": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Show changes as a patch */
        post: operations["gitDiffByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/pull": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Fetch, and fast-forward or rebase */
        post: operations["gitPull"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/pull": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Fetch, and fast-forward or rebase */
        post: operations["gitPullByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/git/push": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Push a branch, and track it */
        post: operations["gitPush"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/git/push": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Push a branch, and track it */
        post: operations["gitPushByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ports": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the TCP ports that are listening */
        get: operations["listPorts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/ports": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the TCP ports that are listening */
        get: operations["listPortsByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ports/{port}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Wait until a port is listening */
        get: operations["waitForPort"];
        /** Open a port's preview to anyone, or close it again */
        put: operations["setPort"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/ports/{port}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Wait until a port is listening */
        get: operations["waitForPortByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ports/{port}/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Connect to a port by WebSocket */
        get: operations["tunnel"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/ports/{port}/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Connect to a port by WebSocket */
        get: operations["tunnelByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ports/{port}/url": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Sign a URL for one port */
        post: operations["createPreviewUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ports/{port}/tcp": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give a port a public address for raw TCP */
        post: operations["createTcpAddress"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/ssh": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read where SSH is served, and its host key */
        get: operations["getSshServer"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ssh": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Sign a user name that opens SSH to this sandbox */
        post: operations["createSshToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/ssh/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** SSH by WebSocket, already signed in */
        get: operations["sshSocket"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/ssh/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** SSH by WebSocket, already signed in */
        get: operations["sshSocketByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/ssh-keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List SSH keys */
        get: operations["listSshKeys"];
        put?: never;
        /** Let a public key's holder into all the organization's sandboxes */
        post: operations["addSshKey"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/ssh-keys/{keyId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Delete an SSH key, and cut its connections */
        delete: operations["deleteSshKey"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the screen's size */
        get: operations["getScreenSize"];
        /** Change the screen's size */
        put: operations["resizeScreen"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the screen's size */
        get: operations["getScreenSizeByControlUrl"];
        /** Change the screen's size */
        put: operations["resizeScreenByControlUrl"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/screenshot": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take a screenshot */
        get: operations["takeScreenshot"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/screenshot": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take a screenshot */
        get: operations["takeScreenshotByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/actions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Use the mouse and the keyboard, in order, stopping at the first failure */
        post: operations["actOnDesktop"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/actions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Use the mouse and the keyboard, in order, stopping at the first failure */
        post: operations["actOnDesktopByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/clipboard": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the clipboard's text */
        get: operations["readClipboard"];
        /** Put text on the clipboard */
        put: operations["writeClipboard"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/clipboard": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the clipboard's text */
        get: operations["readClipboardByControlUrl"];
        /** Put text on the clipboard */
        put: operations["writeClipboardByControlUrl"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/windows": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the windows, topmost first */
        get: operations["listWindows"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/windows": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the windows, topmost first */
        get: operations["listWindowsByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/windows/{windowId}/focus": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Raise a window, and give it the keyboard */
        post: operations["focusWindow"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/windows/{windowId}/focus": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Raise a window, and give it the keyboard */
        post: operations["focusWindowByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/recordings": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the recordings, newest first */
        get: operations["listRecordings"];
        put?: never;
        /** Start recording the screen */
        post: operations["startRecording"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/recordings": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the recordings, newest first */
        get: operations["listRecordingsByControlUrl"];
        put?: never;
        /** Start recording the screen */
        post: operations["startRecordingByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/recordings/{recordingId}/stop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stop a recording */
        post: operations["stopRecording"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/recordings/{recordingId}/stop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stop a recording */
        post: operations["stopRecordingByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/recordings/{recordingId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Download a recording that has stopped, or a Range of it */
        get: operations["downloadRecording"];
        put?: never;
        post?: never;
        /** Delete a recording */
        delete: operations["deleteRecording"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/desktop/recordings/{recordingId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Download a recording that has stopped, or a Range of it */
        get: operations["downloadRecordingByControlUrl"];
        put?: never;
        post?: never;
        /** Delete a recording */
        delete: operations["deleteRecordingByControlUrl"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the coding agents that are installed */
        get: operations["listAgents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the coding agents that are installed */
        get: operations["listAgentsByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the agent sessions, newest first */
        get: operations["listAgentSessions"];
        put?: never;
        /** Start a coding agent */
        post: operations["startAgentSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the agent sessions, newest first */
        get: operations["listAgentSessionsByControlUrl"];
        put?: never;
        /** Start a coding agent */
        post: operations["startAgentSessionByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions/{sessionId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read an agent session */
        get: operations["getAgentSession"];
        put?: never;
        post?: never;
        /** End an agent, and delete its events */
        delete: operations["deleteAgentSession"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions/{sessionId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read an agent session */
        get: operations["getAgentSessionByControlUrl"];
        put?: never;
        post?: never;
        /** End an agent, and delete its events */
        delete: operations["deleteAgentSessionByControlUrl"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions/{sessionId}/prompts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Begin a turn */
        post: operations["promptAgent"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions/{sessionId}/prompts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Begin a turn */
        post: operations["promptAgentByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions/{sessionId}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream an agent session's events from an offset */
        get: operations["streamAgentEvents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions/{sessionId}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream an agent session's events from an offset */
        get: operations["streamAgentEventsByControlUrl"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions/{sessionId}/permissions/{permissionId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Allow or deny what an agent has asked to do */
        post: operations["answerAgentPermission"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions/{sessionId}/permissions/{permissionId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Allow or deny what an agent has asked to do */
        post: operations["answerAgentPermissionByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/agents/sessions/{sessionId}/cancel": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Cancel the turn that is under way */
        post: operations["cancelAgentTurn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/control/{token}/agents/sessions/{sessionId}/cancel": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Cancel the turn that is under way */
        post: operations["cancelAgentTurnByControlUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/desktop/url": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Sign a URL for a live view of the desktop */
        post: operations["createDesktopUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/desktop/{token}/state": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what a view's URL allows, and its sandbox's state */
        get: operations["getDesktopView"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/desktop/{token}/socket": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** VNC by WebSocket */
        get: operations["viewDesktop"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/browser": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Start Chromium if it isn't running, and sign a URL for Playwright or Puppeteer */
        post: operations["createBrowserUrl"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/browser/{token}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** The DevTools protocol, by WebSocket */
        get: operations["driveBrowser"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/egress": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what a sandbox may reach */
        get: operations["getEgress"];
        /** Replace what a sandbox may reach */
        put: operations["setEgress"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/egress/refusals": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List what a sandbox was refused, newest first */
        get: operations["listRefusals"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/secrets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List secrets, without their values */
        get: operations["listSecrets"];
        put?: never;
        /** Store a new secret */
        post: operations["createSecret"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/secrets/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a secret, without its value */
        get: operations["getSecret"];
        /** Store or replace a secret */
        put: operations["putSecret"];
        post?: never;
        /** Delete a secret */
        delete: operations["deleteSecret"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/usage": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Add up usage and its cost */
        get: operations["getUsage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/usage": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Add up usage and its cost */
        get: operations["getUsageAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/usage/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream usage, a line for each interval of an hour or less */
        get: operations["exportUsage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/usage/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream usage, a line for each interval of an hour or less */
        get: operations["exportUsageAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See what each running sandbox uses now */
        get: operations["listMetrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See what each running sandbox uses now */
        get: operations["listMetricsAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See the CPU, memory and disk that a sandbox uses now */
        get: operations["getMetrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sandboxes/{id}/metrics/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List what a sandbox used over the last hour that it ran, oldest first */
        get: operations["getMetricsHistory"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/plans": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List price plans, oldest first */
        get: operations["listPlans"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/plans": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List price plans, oldest first */
        get: operations["listPlansAsAdmin"];
        put?: never;
        /** Set an organization's prices from a time on */
        post: operations["createPlan"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/plans/{planId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Withdraw a plan that hasn't taken effect */
        delete: operations["deletePlan"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/ledger": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See how far each node has reported, and what Stripe hasn't taken */
        get: operations["getLedger"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/credits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the balance, and what is left of each credit */
        get: operations["getCredits"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/credits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read the balance, and what is left of each credit */
        get: operations["getCreditsAsAdmin"];
        put?: never;
        /** Grant an organization credit */
        post: operations["grantCredit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/credits/{creditId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** End a credit now */
        delete: operations["withdrawCredit"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/invoices": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List invoices, newest first */
        get: operations["listInvoices"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/invoices": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List invoices, newest first */
        get: operations["listInvoicesAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/invoices/{month}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a month's invoice */
        get: operations["getInvoice"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/invoices/{month}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a month's invoice */
        get: operations["getInvoiceAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/invoices/{month}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get a month's invoice as CSV, or as a page to print */
        get: operations["exportInvoice"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/invoices/{month}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get a month's invoice as CSV, or as a page to print */
        get: operations["exportInvoiceAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/ledger/stripe/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Send periods to Stripe again: those that are named, or else all that it refused */
        post: operations["resendToStripe"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/ledger/stripe/dismiss": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Take refused or unknown periods off the list, without sending them */
        post: operations["dismissStripePeriods"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List keys, without their secrets */
        get: operations["listKeys"];
        put?: never;
        /** Create a key */
        post: operations["createKey"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List keys, without their secrets */
        get: operations["listKeysAsAdmin"];
        put?: never;
        /** Create a key */
        post: operations["createKeyAsAdmin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/keys/{keyId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Revoke a key */
        delete: operations["revokeKey"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/keys/{keyId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Revoke a key */
        delete: operations["revokeKeyAsAdmin"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/limits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the limits on labels */
        get: operations["listLimits"];
        /** Set the quotas and the spend limit of a label */
        put: operations["setLimit"];
        post?: never;
        /** Remove a label's limits */
        delete: operations["deleteLimit"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/limits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the limits on labels */
        get: operations["listLimitsAsAdmin"];
        /** Set the quotas and the spend limit of a label */
        put: operations["setLimitAsAdmin"];
        post?: never;
        /** Remove a label's limits */
        delete: operations["deleteLimitAsAdmin"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/quota": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See what the organization, or one value of a label, holds and may hold */
        get: operations["getQuota"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/quota": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** See what the organization, or one value of a label, holds and may hold */
        get: operations["getQuotaAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream lifecycle events */
        get: operations["streamEvents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Stream lifecycle events */
        get: operations["streamEventsAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List webhooks, and how their deliveries go */
        get: operations["listWebhooks"];
        put?: never;
        /** Have lifecycle events posted to a URL */
        post: operations["createWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/webhooks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List webhooks, and how their deliveries go */
        get: operations["listWebhooksAsAdmin"];
        put?: never;
        /** Have lifecycle events posted to a URL */
        post: operations["createWebhookAsAdmin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{webhookId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Delete a webhook, and what it is still owed */
        delete: operations["deleteWebhook"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/webhooks/{webhookId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Delete a webhook, and what it is still owed */
        delete: operations["deleteWebhookAsAdmin"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{webhookId}/test": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Have an event of the type webhook.test posted to it */
        post: operations["testWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/webhooks/{webhookId}/test": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Have an event of the type webhook.test posted to it */
        post: operations["testWebhookAsAdmin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{webhookId}/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Have past events posted to it again */
        post: operations["resendToWebhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/webhooks/{webhookId}/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Have past events posted to it again */
        post: operations["resendToWebhookAsAdmin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List who did what, newest first */
        get: operations["listAudit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List who did what, newest first */
        get: operations["listAuditAsAdmin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List who did what in the whole cluster */
        get: operations["listClusterAudit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List organizations by name */
        get: operations["listOrganizations"];
        put?: never;
        /** Create an organization */
        post: operations["createOrganization"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read an organization */
        get: operations["getOrganization"];
        put?: never;
        post?: never;
        /** Cut an organization off, and have all that it has erased but its ledger */
        delete: operations["deleteOrganization"];
        options?: never;
        head?: never;
        /** Change an organization's limits or settings, or suspend it */
        patch: operations["patchOrganization"];
        trace?: never;
    };
    "/v1/admin/orgs/{orgId}/sandboxes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List an organization's sandboxes, newest first */
        get: operations["listOrganizationSandboxes"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/org-defaults": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read what new organizations get */
        get: operations["getOrganizationDefaults"];
        /** Set the plan and the credit that new organizations get */
        put: operations["setOrganizationDefaults"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/nodes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List nodes and their pools */
        get: operations["listNodes"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/join-tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a token with which nodes can join */
        post: operations["createJoinToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/join": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Give a node its certificate and its access to NATS and the store */
        post: operations["joinFleet"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/nodes/{nodeId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Declare an unreachable node dead */
        delete: operations["forgetNode"];
        options?: never;
        head?: never;
        /** Have a node take nothing new and move all that it has away, or end that */
        patch: operations["drainNode"];
        trace?: never;
    };
    "/v1/admin/nodes/{nodeId}/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** End a node's credentials for good, and declare it dead */
        post: operations["revokeNode"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/pools": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the fleet's warm pools */
        get: operations["listPools"];
        /** Have every node keep warm instances of an image and size */
        put: operations["setPool"];
        post?: never;
        /** Remove a pool */
        delete: operations["deletePool"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/store/encrypt": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Encrypt what tenants have in the store unencrypted */
        post: operations["encryptStore"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/store/rotate-keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replace every organization's key for the store, or one's */
        post: operations["rotateStoreKeys"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/reseal": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Put all that SQL keeps sealed under the first sealing key */
        post: operations["reseal"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/console/links": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a link that signs in to the console once, with this key's rights */
        post: operations["createConsoleLink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/console/links": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Make a link that signs in to the console once, as the operator */
        post: operations["createOperatorLink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/console/methods": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Say whether there is single sign-on */
        get: operations["getSignInMethods"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/console/session": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read who is signed in */
        get: operations["getSession"];
        put?: never;
        /** Exchange a key, or a link's code, for a session's cookie and token */
        post: operations["signIn"];
        /** End this session */
        delete: operations["signOut"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/console/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List who is signed in to the console */
        get: operations["listSessions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/admin/console/sessions/{sessionId}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** End a session */
        delete: operations["revokeSession"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/mcp": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Answers 405, as an MCP server with nothing of its own to say must */
        get: operations["listenToMcp"];
        put?: never;
        /** MCP, by streamable HTTP */
        post: operations["callMcp"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Organization: {
            id: string;
            name: string;
            currency: string;
            maxSandboxes?: number | null;
            maxCpu?: number | null;
            maxMemoryMb?: number | null;
            maxDiskGb?: number | null;
            maxStorageGb?: number | null;
            maxSpend?: string | null;
            maxRequestsPerMinute?: number | null;
            maxCreatesPerMinute?: number | null;
            stripeCustomerId?: string | null;
            /** @description Usage that has this label goes to the Stripe customer that its value names. */
            stripeCustomerLabel?: string | null;
            /** @description Its sandboxes are paused when it has no credit left. */
            prepaid?: boolean;
            /** @description The shares of a spend limit, or of its credit, at which an event warns it, such as 0.8. */
            warnAt?: number[];
            /** @description Its keys and URLs are refused, and its sandboxes are paused. */
            suspended?: boolean;
            /** @description Every sandbox is ephemeral, and nothing new is stored. */
            zeroRetention?: boolean;
            /** Format: date-time */
            createdAt: string;
            /** Format: date-time */
            deletedAt: string | null;
            /**
             * Format: date-time
             * @description When the last of a deleted organization's data was removed.
             */
            erasedAt: string | null;
        };
        Authority: {
            /** @enum {string} */
            isolation: "microvm" | "container" | "gvisor";
            /** @enum {string} */
            acceleration: "kvm" | "emulated" | "native";
            /** @enum {string} */
            network: "none" | "restricted" | "unrestricted";
            /** @enum {string} */
            credentials: "none" | "provisioned";
        };
        Problem: {
            type: string;
            title: string;
            status: number;
            detail: string;
            /** @description One of invalid_request, unsupported, unauthenticated, spend_limit_reached, credit_exhausted, organization_suspended, retention_refused, forbidden, not_found, sandbox_not_found, image_not_found, process_not_found, context_not_found, snapshot_not_found, secret_not_found, volume_not_found, volume_busy, name_taken, not_ready, not_running, paused, restart_required, not_recoverable, interrupted, stdin_closed, turn_in_progress, recording_in_progress, process_expired, payload_too_large, range_not_satisfiable, build_failed, image_start_failed, git_failed, idempotency_mismatch, placement_unmet, snapshot_damaged, snapshot_incompatible, quota_exceeded, rate_limited, sandbox_busy, internal, start_failed, sandbox_failed, desktop_failed, agent_failed, port_closed, bad_gateway, no_capacity, unavailable, sandbox_unresponsive, host_disk_full, EINVAL, EISDIR, ELOOP, ENAMETOOLONG, ENOTDIR, EXDEV, EACCES, EPERM, EROFS, ENOENT, EBUSY, EEXIST, ENOTEMPTY, EFBIG, EAGAIN, EMFILE, EIO, ENOMEM, ENOSPC. More may be added. */
            code: string;
            retryable: boolean;
            requestId: string;
        };
        NewSandbox: {
            id: string;
            name: string | null;
            /** @enum {string} */
            state: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
            /** @description Why it was killed or failed, or why it was paused if no call asked for that. */
            reason?: string;
            failure?: components["schemas"]["Failure"];
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            /** @description Which build of its image it has. Null for a built-in one. */
            imageId: string | null;
            /**
             * @description What it runs on.
             * @enum {string}
             */
            runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            /** @description It has /dev/kvm. */
            nestedVirtualization: boolean;
            /** @description Nothing of it is kept once it ends. */
            ephemeral: boolean;
            metadata: {
                [key: string]: string;
            };
            egress: {
                allow: string[] | null;
            };
            secrets: {
                name: string;
            }[];
            publicPorts: number[];
            /** @description Only one made through the E2B compatibility API has this, or a deadline. */
            allPortsPublic: boolean;
            /** Format: date-time */
            deadlineAt: string | null;
            volumes: {
                name: string;
                path: string;
                readOnly: boolean;
            }[];
            lifecycle: {
                idleTimeoutMs: number | null;
                /** @enum {string} */
                onTimeout: "pause" | "kill";
                autoResume: boolean;
                maxLifetimeMs: number | null;
                pausedTtlMs: number | null;
                checkpointIntervalMs: number | null;
                failedTtlMs: number;
            };
            /** @description Whether its last pause, or the fork or snapshot that it came from, kept memory. */
            memory: boolean | null;
            /** @description It is a paused container, whose memory stays on its host and won't outlast that. */
            frozen: boolean;
            /** Format: date-time */
            pausedAt: string | null;
            /** @description It is paused, and in the store, so it would outlast the loss of its node. */
            stored: boolean;
            /**
             * Format: date-time
             * @description If its node was lost: the time of the pause that it went back to.
             */
            recoveredFrom: string | null;
            placement: {
                region?: string;
                /** @default {} */
                labels?: {
                    [key: string]: string;
                };
                requireKvm?: boolean;
            } | null;
            authority: components["schemas"]["Authority"];
            /** @enum {string|null} */
            start: "pool" | "snapshot" | "boot" | null;
            node: string;
            parentId: string | null;
            snapshotId: string | null;
            /** Format: date-time */
            createdAt: string;
            /** @description Lasts an hour. Revoke it by the id `first`. */
            controlUrl: string;
        };
        Failure: {
            /** @enum {string} */
            kind: "panic" | "oom" | "vmm_exit" | "host_lost" | "disk_error" | "unknown";
            /** @description The last that its kernel printed. A container has no console. */
            console: string;
            /**
             * Format: date-time
             * @description When its kept disk expires. Null if there is none.
             */
            recoverableUntil: string | null;
            /** @description Its kept disk, which a new sandbox can also start from. */
            snapshotId: string | null;
        };
        CreateSandbox: {
            metadata?: {
                [key: string]: string | null;
            };
            lifecycle?: components["schemas"]["LifecycleSettings"];
            /** @description Unique among your organization's live sandboxes. */
            name?: string;
            /** @description Inherited, or else base. */
            image?: string;
            /**
             * @description Inherited, or else dedicated.
             * @enum {string}
             */
            isolation?: "shared" | "dedicated" | "hardened";
            /** @description Inherited, or else 1. */
            cpu?: number;
            /** @description Inherited, or else 2048. */
            memoryMb?: number;
            /** @description Inherited, or else 20. */
            diskGb?: number;
            /** @default {} */
            env?: {
                [key: string]: string;
            };
            egress?: components["schemas"]["Egress"];
            secrets?: {
                name: string;
            }[];
            /** @description A snapshot's id or name. */
            fromSnapshot?: string;
            /** @description With `fromSnapshot`, false boots from its disk alone, at any size. */
            memory?: boolean;
            volumes?: {
                name: string;
                path: string;
                /** @default false */
                readOnly?: boolean;
            }[];
            /**
             * @description A demand, which is met or refused with `placement_unmet`. Without it, any runtime that serves the tier.
             * @enum {string}
             */
            runtime?: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            /** @description Gives the guest /dev/kvm. A demand, which only a node whose operator allows it can meet. */
            nestedVirtualization?: boolean;
            /** @description Its content never leaves its node, and ends with it. Calls that would keep some are refused. */
            ephemeral?: boolean;
            /** @description Wait this long, in order, for quota or capacity, rather than be refused at once. */
            waitMs?: number;
            /** @description For an image with a desktop. 1280 by 800 by default. */
            desktop?: {
                width: number;
                height: number;
            };
            placement?: {
                region?: string;
                labels?: {
                    [key: string]: string;
                };
                requireKvm?: boolean;
            };
        };
        LifecycleSettings: {
            /** @description 300000 by default. Null switches a timer off. */
            idleTimeoutMs?: number | null;
            /** @enum {string} */
            onTimeout?: "pause" | "kill";
            autoResume?: boolean;
            maxLifetimeMs?: number | null;
            pausedTtlMs?: number | null;
            checkpointIntervalMs?: number | null;
            /** @description How long its disk is kept if it fails: 86400000 by default, and 0 keeps none. */
            failedTtlMs?: number;
        };
        Egress: {
            /** @description Null is open, and an empty list is closed. */
            allow: string[] | null;
            /** @description Addresses and ranges that an open sandbox may not reach. */
            deny?: string[];
        };
        Fork: {
            count?: number;
            children?: {
                metadata?: {
                    [key: string]: string | null;
                };
                lifecycle?: components["schemas"]["LifecycleSettings"];
                /** @description Unique among your organization's live sandboxes. */
                name?: string;
                /** @description Inherited, or else base. */
                image?: string;
                /**
                 * @description Inherited, or else dedicated.
                 * @enum {string}
                 */
                isolation?: "shared" | "dedicated" | "hardened";
                /** @description Inherited, or else 1. */
                cpu?: number;
                /** @description Inherited, or else 2048. */
                memoryMb?: number;
                /** @description Inherited, or else 20. */
                diskGb?: number;
                /** @default {} */
                env?: {
                    [key: string]: string;
                };
                egress?: components["schemas"]["Egress"];
                secrets?: {
                    name: string;
                }[];
            }[];
        };
        Sandbox: {
            id: string;
            name: string | null;
            /** @enum {string} */
            state: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
            /** @description Why it was killed or failed, or why it was paused if no call asked for that. */
            reason?: string;
            failure?: components["schemas"]["Failure"];
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            /** @description Which build of its image it has. Null for a built-in one. */
            imageId: string | null;
            /**
             * @description What it runs on.
             * @enum {string}
             */
            runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            /** @description It has /dev/kvm. */
            nestedVirtualization: boolean;
            /** @description Nothing of it is kept once it ends. */
            ephemeral: boolean;
            metadata: {
                [key: string]: string;
            };
            egress: {
                allow: string[] | null;
            };
            secrets: {
                name: string;
            }[];
            publicPorts: number[];
            /** @description Only one made through the E2B compatibility API has this, or a deadline. */
            allPortsPublic: boolean;
            /** Format: date-time */
            deadlineAt: string | null;
            volumes: {
                name: string;
                path: string;
                readOnly: boolean;
            }[];
            lifecycle: {
                idleTimeoutMs: number | null;
                /** @enum {string} */
                onTimeout: "pause" | "kill";
                autoResume: boolean;
                maxLifetimeMs: number | null;
                pausedTtlMs: number | null;
                checkpointIntervalMs: number | null;
                failedTtlMs: number;
            };
            /** @description Whether its last pause, or the fork or snapshot that it came from, kept memory. */
            memory: boolean | null;
            /** @description It is a paused container, whose memory stays on its host and won't outlast that. */
            frozen: boolean;
            /** Format: date-time */
            pausedAt: string | null;
            /** @description It is paused, and in the store, so it would outlast the loss of its node. */
            stored: boolean;
            /**
             * Format: date-time
             * @description If its node was lost: the time of the pause that it went back to.
             */
            recoveredFrom: string | null;
            placement: {
                region?: string;
                /** @default {} */
                labels?: {
                    [key: string]: string;
                };
                requireKvm?: boolean;
            } | null;
            authority: components["schemas"]["Authority"];
            /** @enum {string|null} */
            start: "pool" | "snapshot" | "boot" | null;
            node: string;
            parentId: string | null;
            snapshotId: string | null;
            /** Format: date-time */
            createdAt: string;
        };
        SandboxDetail: {
            id: string;
            name: string | null;
            /** @enum {string} */
            state: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
            /** @description Why it was killed or failed, or why it was paused if no call asked for that. */
            reason?: string;
            failure?: components["schemas"]["Failure"];
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            /** @description Which build of its image it has. Null for a built-in one. */
            imageId: string | null;
            /**
             * @description What it runs on.
             * @enum {string}
             */
            runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            /** @description It has /dev/kvm. */
            nestedVirtualization: boolean;
            /** @description Nothing of it is kept once it ends. */
            ephemeral: boolean;
            metadata: {
                [key: string]: string;
            };
            egress: {
                allow: string[] | null;
            };
            secrets: {
                name: string;
            }[];
            publicPorts: number[];
            /** @description Only one made through the E2B compatibility API has this, or a deadline. */
            allPortsPublic: boolean;
            /** Format: date-time */
            deadlineAt: string | null;
            volumes: {
                name: string;
                path: string;
                readOnly: boolean;
            }[];
            lifecycle: {
                idleTimeoutMs: number | null;
                /** @enum {string} */
                onTimeout: "pause" | "kill";
                autoResume: boolean;
                maxLifetimeMs: number | null;
                pausedTtlMs: number | null;
                checkpointIntervalMs: number | null;
                failedTtlMs: number;
            };
            /** @description Whether its last pause, or the fork or snapshot that it came from, kept memory. */
            memory: boolean | null;
            /** @description It is a paused container, whose memory stays on its host and won't outlast that. */
            frozen: boolean;
            /** Format: date-time */
            pausedAt: string | null;
            /** @description It is paused, and in the store, so it would outlast the loss of its node. */
            stored: boolean;
            /**
             * Format: date-time
             * @description If its node was lost: the time of the pause that it went back to.
             */
            recoveredFrom: string | null;
            placement: {
                region?: string;
                /** @default {} */
                labels?: {
                    [key: string]: string;
                };
                requireKvm?: boolean;
            } | null;
            authority: components["schemas"]["Authority"];
            /** @enum {string|null} */
            start: "pool" | "snapshot" | "boot" | null;
            node: string;
            parentId: string | null;
            snapshotId: string | null;
            /** Format: date-time */
            createdAt: string;
            keptAwakeBy: {
                kind: string;
                processId?: string;
            }[];
            /**
             * Format: date-time
             * @description When its idle timeout runs out, if nothing keeps it awake.
             */
            idleAt: string | null;
        };
        PatchSandbox: {
            metadata?: {
                [key: string]: string | null;
            };
            lifecycle?: components["schemas"]["LifecycleSettings"];
            /** @description Null removes its name. */
            name?: string | null;
            /** @description For commands that start from now on. Null removes a variable. */
            env?: {
                [key: string]: string | null;
            };
        };
        ResizeSandbox: {
            cpu?: number;
            memoryMb?: number;
            diskGb?: number;
            /**
             * @description Boot it from its disk, which ends its processes, if it can't be changed while it runs.
             * @default false
             */
            restart?: boolean;
        };
        Snapshot: {
            id: string;
            name: string | null;
            /** @enum {string} */
            kind: "manual" | "checkpoint" | "fork" | "recovery";
            sandboxId: string;
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            /** @description Which build of its image it has. Null for a built-in one. */
            imageId: string | null;
            /**
             * @description That of its sandbox, which sandboxes that start from it inherit.
             * @enum {string}
             */
            runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            metadata: {
                [key: string]: string;
            };
            memory: boolean;
            /** @description All that it refers to, some of which others may share. */
            sizeBytes: number;
            poolSize: number;
            /** @description It is in the store, so it would outlast the loss of its node. */
            stored: boolean;
            node: string;
            /** Format: date-time */
            createdAt: string;
        };
        CreateSnapshot: {
            name?: string;
            /** @description Take the name from any snapshot that has it, which is kept. */
            moveName?: boolean;
            /**
             * @description How many sandboxes of it to keep ready.
             * @default 0
             */
            poolSize?: number;
            /**
             * @description False keeps the disk alone.
             * @default true
             */
            memory?: boolean;
        };
        SnapshotDetail: {
            id: string;
            name: string | null;
            /** @enum {string} */
            kind: "manual" | "checkpoint" | "fork" | "recovery";
            sandboxId: string;
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            /** @description Which build of its image it has. Null for a built-in one. */
            imageId: string | null;
            /**
             * @description That of its sandbox, which sandboxes that start from it inherit.
             * @enum {string}
             */
            runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
            metadata: {
                [key: string]: string;
            };
            memory: boolean;
            /** @description All that it refers to, some of which others may share. */
            sizeBytes: number;
            poolSize: number;
            /** @description It is in the store, so it would outlast the loss of its node. */
            stored: boolean;
            node: string;
            /** Format: date-time */
            createdAt: string;
            poolReady: number;
            poolError?: string;
        };
        Image: {
            id: string;
            name: string;
            published: boolean;
            /** @description Of the OCI manifest that it was made from. */
            digest: string;
            sizeBytes: number;
            user: string;
            workdir: string | null;
            env: {
                [key: string]: string;
            };
            start: {
                cmd?: string;
                argv?: string[];
                cwd?: string;
                readyCmd?: string;
                readyPort?: number;
                timeoutMs: number;
            } | null;
            /** Format: date-time */
            createdAt: string;
        };
        Build: {
            id: string;
            name: string;
            /** @enum {string} */
            state: "waiting" | "building" | "succeeded" | "failed";
            imageId: string | null;
            error: string | null;
            /** @description Of the Dockerfile, if a step failed. */
            line: number | null;
            /** Format: date-time */
            createdAt: string;
        };
        CreateBuild: {
            name: string;
            reference?: string;
            dockerfile?: string;
            /** @description Wait for a tar archive: the context, or else the image. */
            upload?: boolean;
            buildArgs?: {
                [key: string]: string;
            };
            target?: string;
            cache?: boolean;
            /** @default [] */
            registries?: {
                host: string;
                username?: string;
                password?: string;
                /** @description Allow plain HTTP, and any certificate. */
                insecure?: boolean;
            }[];
            start?: {
                cmd?: string;
                argv?: string[];
                /** @description It is ready once this succeeds. */
                readyCmd?: string;
                /** @description It is ready once it listens here. */
                readyPort?: number;
                /** @default 120000 */
                timeoutMs?: number;
            };
            /** @default 5120 */
            maxSizeMb?: number;
            /** @default 3600000 */
            timeoutMs?: number;
            /**
             * @description Settings of the sandbox that does the work.
             * @default {}
             */
            builder?: {
                /** @enum {string} */
                isolation?: "shared" | "dedicated" | "hardened";
                cpu?: number;
                memoryMb?: number;
                diskGb?: number;
                egress?: components["schemas"]["Egress"];
                metadata?: {
                    [key: string]: string;
                };
            };
        };
        Volume: {
            id: string;
            name: string;
            sizeGb: number;
            /**
             * Format: date-time
             * @description When what it holds was last stored.
             */
            savedAt: string | null;
            /** Format: date-time */
            createdAt: string;
        };
        CreateVolume: {
            name: string;
            sizeGb?: number;
            /** @description The id or name of a volume to clone. */
            from?: string;
        };
        VolumeDetail: {
            id: string;
            name: string;
            sizeGb: number;
            /**
             * Format: date-time
             * @description When what it holds was last stored.
             */
            savedAt: string | null;
            /** Format: date-time */
            createdAt: string;
            attachedTo: {
                sandboxId: string;
                readOnly: boolean;
                /** @description The sandbox has ended, and what it wrote isn't stored yet. */
                saving: boolean;
            }[];
        };
        SignedUrl: {
            id: string;
            url: string;
            /** Format: date-time */
            expiresAt: string;
        };
        ExecResult: {
            /** @description 124 on a timeout, and 128 plus the signal's number when killed. */
            exitCode: number;
            signal: string | null;
            timedOut: boolean;
            oomKilled: boolean;
            durationMs: number;
            processId: string;
            stdout: string;
            stderr: string;
            omittedBytes: number;
        };
        Exec: {
            /** @description A line for bash. Give this or `argv`. */
            cmd?: string;
            argv?: string[];
            cwd?: string;
            /** @default {} */
            env?: {
                [key: string]: string;
            };
            /** @description A name or a number, with an optional `:group`. */
            user?: string;
            /** @default  */
            stdin?: string;
            /**
             * @description Of `stdin`, and of the output in the answer.
             * @default utf8
             * @enum {string}
             */
            encoding?: "utf8" | "base64";
            /** @default 600000 */
            timeoutMs?: number;
        };
        Process: {
            id: string;
            pid: number;
            command: string;
            /** Format: date-time */
            startedAt: string;
            outputBytes: number;
            pty: boolean;
            exit: {
                /** @description 124 on a timeout, and 128 plus the signal's number when killed. */
                exitCode: number;
                signal: string | null;
                timedOut: boolean;
                oomKilled: boolean;
                durationMs: number;
            } | null;
        };
        StartProcess: {
            /** @description A line for bash. Give this or `argv`. */
            cmd?: string;
            argv?: string[];
            cwd?: string;
            /** @default {} */
            env?: {
                [key: string]: string;
            };
            /** @description A name or a number, with an optional `:group`. */
            user?: string;
            /** @default  */
            stdin?: string;
            /**
             * @description Of `stdin`, and of the output in the answer.
             * @default utf8
             * @enum {string}
             */
            encoding?: "utf8" | "base64";
            timeoutMs?: number;
            /** @description Give it a terminal. With no command, it is an interactive shell. */
            pty?: {
                cols: number;
                rows: number;
            };
            /** @description Keep stdin open for later writes. */
            openStdin?: boolean;
            /** @description The sandbox isn't idle while it runs. */
            keepAwake?: boolean;
            /** @description Make the process wait for a reader, rather than drop output that none has seen. */
            backpressure?: boolean;
        };
        FileEntry: {
            name: string;
            path: string;
            /** @description file, directory, symlink or other. */
            type: string;
            sizeBytes: number;
            mode: string;
            uid: number;
            gid: number;
            /** Format: date-time */
            modifiedAt: string;
            /** @description What a symlink holds. */
            target?: string;
        };
        FileMatch: {
            path: string;
            line: number;
            text: string;
        };
        CodeResult: {
            contextId: string;
            results: {
                /** @description The value of the last expression, and not something that was displayed. */
                main: boolean;
                text?: string;
                html?: string;
                markdown?: string;
                latex?: string;
                svg?: string;
                png?: string;
                jpeg?: string;
                pdf?: string;
                json?: unknown;
                /** @description A DataFrame's first 1,000 rows, as `{columns, index, data}`. */
                data?: unknown;
                /** @description The data of a Matplotlib figure. */
                chart?: unknown;
            }[];
            error: {
                name: string;
                value: string;
                traceback: string;
            } | null;
            timedOut: boolean;
            /** @description The interpreter ended, in this cell or since the last, and its variables with it. */
            stateLost: boolean;
            durationMs: number;
            omittedBytes: number;
            stdout: string;
            stderr: string;
        };
        RunCode: {
            code: string;
            /**
             * @description Use this language's default context. Python's, unless this or `contextId` is given.
             * @enum {string}
             */
            language?: "python" | "javascript" | "typescript" | "bash" | "r";
            contextId?: string;
            /** @default 600000 */
            timeoutMs?: number;
            /**
             * @description Answer with server-sent events.
             * @default false
             */
            stream?: boolean;
            /** @description With `stream`: also send each result as it is made. */
            streamResults?: boolean;
        };
        CodeContext: {
            id: string;
            language: string;
            busy: boolean;
        };
        GitOutput: {
            output: string;
            omittedBytes: number;
        };
        GitStatus: {
            branch: string | null;
            commit: string | null;
            upstream: string | null;
            ahead: number;
            behind: number;
            files: {
                path: string;
                from?: string;
                staged: string | null;
                unstaged: string | null;
            }[];
        };
        GitBranch: {
            name: string;
            commit: string;
            current: boolean;
        };
        GitCommit: {
            commit: string;
            authorName: string;
            authorEmail: string;
            authoredAt: string;
            message: string;
        };
        Port: {
            port: number;
            address: string;
        };
        TcpAddress: {
            id: string;
            host: string;
            port: number;
            /** Format: date-time */
            expiresAt: string;
        };
        /** @description The host and the port are null if SSH is served by WebSocket alone. */
        SshServer: {
            host: string | null;
            port: number | null;
            /** @description As in a known_hosts file, after the host's name. */
            hostKey: string;
        };
        SshAccess: {
            id: string;
            host: string;
            port: number;
            /** @description A signed token. It needs no key or password, so keep it secret. */
            user: string;
            /** @description As in a known_hosts file, after the host's name. */
            hostKey: string;
            command: string;
            /** Format: date-time */
            expiresAt: string;
        };
        SshKey: {
            id: string;
            orgId: string;
            name: string;
            fingerprint: string;
            publicKey: string;
            allowFrom: string[] | null;
            /** Format: date-time */
            expiresAt: string | null;
            /** Format: date-time */
            createdAt: string;
        };
        ScreenSize: {
            width: number;
            height: number;
        };
        DesktopActionsResult: {
            /** @description One for each action. */
            results: {
                /** @description A PNG, in base64. */
                image?: string;
                /** @description [x, y], in pixels from the top left. */
                coordinate?: number[];
            }[];
            /** @description A PNG, in base64. */
            screenshot?: string;
        };
        DesktopAction: {
            /** @enum {string} */
            action: "screenshot" | "cursor_position";
        } | {
            /** @enum {string} */
            action: "zoom";
            /** @description [left, top, right, bottom] */
            region: number[];
        } | {
            /** @enum {string} */
            action: "left_click" | "right_click" | "middle_click" | "double_click" | "triple_click";
            /** @description [x, y], in pixels from the top left. */
            coordinate?: number[] | null;
            /** @description Keys to hold meanwhile, such as `shift`. */
            text?: string | null;
        } | {
            /** @enum {string} */
            action: "left_click_drag";
            /** @description [x, y], in pixels from the top left. */
            start_coordinate?: number[] | null;
            /** @description [x, y], in pixels from the top left. */
            coordinate: number[];
            /** @description Keys to hold meanwhile, such as `shift`. */
            text?: string | null;
        } | {
            /** @enum {string} */
            action: "mouse_move";
            /** @description [x, y], in pixels from the top left. */
            coordinate: number[];
            /** @description Keys to hold meanwhile, such as `shift`. */
            text?: string | null;
        } | {
            /** @enum {string} */
            action: "left_mouse_down" | "left_mouse_up";
            /** @description [x, y], in pixels from the top left. */
            coordinate?: number[] | null;
            /** @description Keys to hold meanwhile, such as `shift`. */
            text?: string | null;
        } | {
            /** @enum {string} */
            action: "scroll";
            /** @description [x, y], in pixels from the top left. */
            coordinate?: number[] | null;
            /** @enum {string} */
            scroll_direction: "up" | "down" | "left" | "right";
            /** @description Clicks of the wheel. */
            scroll_amount: number;
            /** @description Keys to hold meanwhile, such as `shift`. */
            text?: string | null;
        } | {
            /** @enum {string} */
            action: "type";
            text: string;
        } | {
            /** @enum {string} */
            action: "key";
            /** @description xdotool's names, as in `ctrl+shift+t` or `Return`. */
            text: string;
            repeat?: number | null;
        } | {
            /** @enum {string} */
            action: "hold_key";
            /** @description xdotool's names, as in `ctrl+shift+t` or `Return`. */
            text: string;
            duration: number;
        } | {
            /** @enum {string} */
            action: "wait";
            duration: number;
        };
        DesktopWindow: {
            id: number;
            title: string;
            app: string;
            focused: boolean;
            x: number;
            y: number;
            width: number;
            height: number;
        };
        Recording: {
            id: string;
            /** @enum {string} */
            state: "recording" | "stopped";
            sizeBytes: number;
        };
        Agent: {
            name: string;
            version: string | null;
        };
        AgentSession: {
            id: string;
            agent: string;
            cwd: string;
            model: string | null;
            /** @enum {string} */
            permissions: "allow" | "ask" | "deny";
            /** @enum {string} */
            state: "idle" | "working" | "waiting";
            turns: number;
            /** @description Where its next event will be. */
            offset: number;
            pendingPermissions: components["schemas"]["AgentPermission"][];
            /** Format: date-time */
            createdAt: string;
        };
        AgentPermission: {
            id: string;
            toolCall: components["schemas"]["AgentToolCall"];
        };
        AgentToolCall: {
            id: string;
            title: string;
            /** @enum {string} */
            kind: "read" | "edit" | "delete" | "move" | "search" | "execute" | "think" | "fetch" | "other";
            /** @enum {string} */
            status: "pending" | "in_progress" | "completed" | "failed";
            /** @description JSON, in the tool's own shape. */
            input?: string;
            output?: string;
        };
        AgentTurn: {
            turn: number;
            /** @description Where its first event is. */
            offset: number;
        };
        AgentEvent: {
            /** @enum {string} */
            type: "prompt" | "message" | "thought" | "plan" | "tool_call" | "diff" | "permission" | "allowed" | "denied" | "notice" | "turn_end" | "gap";
            /** @description Where to carry on from after this event. */
            offset: number;
            /** Format: date-time */
            at: string;
            turn: number;
            text?: string;
            toolCall?: components["schemas"]["AgentToolCall"];
            diff?: {
                path: string;
                oldText: string | null;
                newText: string;
            };
            permissionId?: string;
            /** @enum {string} */
            stopReason?: "end_turn" | "max_tokens" | "max_turn_requests" | "refusal" | "cancelled" | "failed";
            failure?: components["schemas"]["AgentFailure"];
            /** @description A text in it was too long, and has been cut. */
            truncated?: boolean;
        };
        AgentFailure: {
            /** @enum {string} */
            kind: "crashed" | "stalled" | "flooded" | "unauthenticated" | "interrupted" | "agent_error";
            message: string;
        };
        BrowserUrl: {
            id: string;
            cdpUrl: string;
            /** Format: date-time */
            expiresAt: string;
        };
        Refusal: {
            protocol: string;
            target: string;
            port: number | null;
            reason: string;
            /** Format: date-time */
            at: string;
        };
        Secret: {
            name: string;
            hosts: string[];
            header: string;
            /** Format: date-time */
            updatedAt: string;
        };
        Usage: {
            items: {
                sandboxId?: string | null;
                snapshotId?: string;
                volumeId?: string;
                imageId?: string;
                keyId?: string | null;
                /** Format: date-time */
                from?: string;
                /** Format: date-time */
                to?: string;
                metadata?: {
                    [key: string]: string | null;
                };
                seconds: number;
                provisionedCpuSeconds: number;
                usedCpuSeconds: number;
                memoryMbSeconds: number;
                diskGbSeconds: number;
                egressBytes: number;
                storedByteSeconds: number;
                volumeByteSeconds: number;
                imageByteSeconds: number;
                cost: string;
            }[];
            currency: string;
            /**
             * Format: date-time
             * @description With these filters, totals before this never change.
             */
            completeThrough: string;
        };
        SandboxMetrics: {
            /** Format: date-time */
            at: string;
            cpu: number;
            /** @description vCPUs, over the last second. This and the other two are null unless it is running. */
            cpuUsed: number | null;
            memoryMb: number;
            memoryUsedBytes: number | null;
            diskGb: number;
            diskUsedBytes: number | null;
            id: string;
            name: string | null;
            node: string;
            /** @description Between its last two samples. Null until it has had two. */
            sentBytesPerSecond: number | null;
            /** @description Between its last two samples. Null until it has had two. */
            receivedBytesPerSecond: number | null;
        };
        Metrics: {
            /** Format: date-time */
            at: string;
            cpu: number;
            /** @description vCPUs, over the last second. This and the other two are null unless it is running. */
            cpuUsed: number | null;
            memoryMb: number;
            memoryUsedBytes: number | null;
            diskGb: number;
            diskUsedBytes: number | null;
        };
        MetricsSample: {
            /** Format: date-time */
            at: string;
            /** @description vCPUs. This and the network's bytes are since the sample before. */
            cpuUsed: number;
            memoryUsedBytes: number;
            memoryCacheBytes: number;
            diskUsedBytes: number;
            sentBytes: number;
            receivedBytes: number;
        };
        Plan: {
            id: string;
            name: string;
            /** Format: date-time */
            effectiveFrom: string;
            rates: {
                sandboxHour?: string;
                cpuHour?: string;
                memoryGbHour?: string;
                diskGbHour?: string;
                usedCpuHour?: string;
                egressGb?: string;
                storedGbHour?: string;
                volumeGbHour?: string;
                imageGbHour?: string;
            };
            monthlyFee?: string;
            includedCredit?: string;
            ratesByRuntime?: {
                [key: string]: {
                    sandboxHour?: string;
                    cpuHour?: string;
                    memoryGbHour?: string;
                    diskGbHour?: string;
                    usedCpuHour?: string;
                    egressGb?: string;
                    storedGbHour?: string;
                    volumeGbHour?: string;
                    imageGbHour?: string;
                };
            };
            ratesByImage?: {
                [key: string]: {
                    sandboxHour?: string;
                    cpuHour?: string;
                    memoryGbHour?: string;
                    diskGbHour?: string;
                    usedCpuHour?: string;
                    egressGb?: string;
                    storedGbHour?: string;
                    volumeGbHour?: string;
                    imageGbHour?: string;
                };
            };
        };
        Rates: {
            sandboxHour?: string;
            cpuHour?: string;
            memoryGbHour?: string;
            diskGbHour?: string;
            usedCpuHour?: string;
            egressGb?: string;
            storedGbHour?: string;
            volumeGbHour?: string;
            imageGbHour?: string;
        };
        Credits: {
            balance: string;
            currency: string;
            /** @description In the order of their use. */
            items: components["schemas"]["Credit"][];
        };
        Credit: {
            id: string;
            /** @description Set if a plan includes it. */
            planId: string | null;
            note: string;
            amount: string;
            used: string;
            /** @description Zero once it has expired. */
            remaining: string;
            /** Format: date-time */
            grantedAt: string;
            /** Format: date-time */
            expiresAt: string | null;
        };
        Invoice: {
            month: string;
            orgId: string;
            orgName: string;
            currency: string;
            /** Format: date-time */
            from: string;
            /** Format: date-time */
            to: string;
            /** @description A final invoice never changes. */
            final: boolean;
            lines: components["schemas"]["InvoiceLine"][];
            /** @description The usage of each value, in an invoice that is split by a label. */
            groups?: {
                labelValue: string | null;
                /** @description In the currency's own unit, such as cents. */
                subtotal: string;
            }[];
            /** @description In the currency's own unit, such as cents. */
            subtotal: string;
            /** @description In the currency's own unit, such as cents. */
            credits: string;
            /** @description In the currency's own unit, such as cents. */
            total: string;
        };
        InvoiceLine: {
            /** @enum {string} */
            kind: "usage" | "fee" | "credit";
            description: string;
            planId?: string;
            creditId?: string;
            meter?: string;
            /** @description Set if the rate is that runtime's own. */
            runtime?: string;
            /** @description Set if the rate is that image's own. */
            image?: string;
            /** @description In an invoice that is split by a label. */
            labelValue?: string | null;
            quantity?: string;
            unit?: string;
            rate?: string;
            exactAmount: string;
            /** @description In the currency's own unit, such as cents. */
            amount: string;
        };
        Key: {
            id: string;
            orgId: string;
            name: string;
            /** @description Null is all of them. */
            scopes: string[] | null;
            /** @description The key that made it. */
            parentId: string | null;
            /** Format: date-time */
            expiresAt: string | null;
            /** Format: date-time */
            revokedAt: string | null;
            /** Format: date-time */
            lastUsedAt: string | null;
            /** Format: date-time */
            createdAt: string;
        };
        Limit: {
            label: string;
            value: string | null;
            maxSandboxes?: number | null;
            maxCpu?: number | null;
            maxMemoryMb?: number | null;
            maxDiskGb?: number | null;
            maxStorageGb?: number | null;
            maxSpend?: string | null;
        };
        Quota: {
            sandboxes: number;
            cpu: number;
            memoryMb: number;
            diskGb: number;
            storedBytes: number;
            spendLimitReached: boolean;
            maxSandboxes?: number | null;
            maxCpu?: number | null;
            maxMemoryMb?: number | null;
            maxDiskGb?: number | null;
            maxStorageGb?: number | null;
            maxSpend?: string | null;
        };
        Webhook: {
            id: string;
            url: string;
            /** @description Null is all of them. */
            types: string[] | null;
            pending: number;
            /** Format: date-time */
            lastAttemptAt: string | null;
            lastError: string | null;
            /** Format: date-time */
            createdAt: string;
        };
        AuditEntry: {
            /** @description The request's. */
            id: string;
            /** Format: date-time */
            at: string;
            orgId: string | null;
            actor: {
                type: string;
                id: string | null;
                address: string;
            };
            /** @description The route's operationId. */
            action: string;
            targets: string[];
            /** @description `ok`, `started`, `abandoned`, or an error code. */
            outcome: string;
            traceId: string;
        };
        OrganizationDefaults: {
            /** @default USD */
            currency?: string;
            plan?: {
                /** @default plan */
                name?: string;
                rates: components["schemas"]["Rates"];
                /** @description Charged in proportion to the time for which the plan is in effect. */
                monthlyFee?: string;
                /** @description Granted for each month, and lost at its end. */
                includedCredit?: string;
                /** @description Each goes over the same rate in `rates`. */
                ratesByRuntime?: {
                    [key: string]: components["schemas"]["Rates"];
                };
                /** @description By the image's name. Each goes over the same rate in `rates` and in `ratesByRuntime`. */
                ratesByImage?: {
                    [key: string]: components["schemas"]["Rates"];
                };
            };
            credit?: {
                amount: string;
                /**
                 * @description The organization sees it, also on its invoices.
                 * @default
                 */
                note?: string;
                ttlMs?: number;
            };
            prepaid?: boolean;
        };
        Node: {
            address: string;
            orgId?: string;
            /** @enum {string} */
            acceleration: "kvm" | "emulated";
            region?: string;
            labels: {
                [key: string]: string;
            };
            capacity: {
                cpu: number;
                memoryMb: number;
                diskGb: number;
            };
            pools: {
                shape: {
                    image: string;
                    /** @enum {string} */
                    isolation: "shared" | "dedicated" | "hardened";
                    cpu: number;
                    memoryMb: number;
                    diskGb: number;
                    nestedVirtualization?: boolean;
                };
                target: number;
                ready: number;
                error?: string;
            }[];
            images: string[];
            machine: string;
            memoryPressure: number;
            cached: string[];
            templateBlobs?: boolean;
            runtimes?: {
                /** @enum {string} */
                name: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
                version: string;
                /** @enum {string} */
                acceleration: "kvm" | "emulated" | "native";
                compatibility?: string;
                nestedVirtualization?: boolean;
            }[];
            id: string;
            /** @enum {string} */
            state: "ready" | "draining" | "silent" | "dead";
            reserved: {
                cpu: number;
                memoryMb: number;
                diskGb: number;
            };
            sandboxes: number;
            snapshots: number;
            /** @description Those that are written to here, or are still to be stored from here. */
            volumes: number;
        };
        /** @description The bounds are for each node, and the other two are sums over all. */
        Pool: {
            image: string;
            /** @enum {string} */
            isolation: "shared" | "dedicated" | "hardened";
            cpu: number;
            memoryMb: number;
            diskGb: number;
            nestedVirtualization?: boolean;
            min: number;
            max: number;
            target: number;
            ready: number;
            /** @enum {string} */
            source: "api" | "flag";
        };
        StoreEncryption: {
            /** @description If false, the work goes on. Ask again to wait for it. */
            done: boolean;
            /** @description Paused sandboxes, snapshots, volumes and images, so far. */
            encrypted: number;
            failures: string[];
        };
        ConsoleLink: {
            url: string;
            /** Format: date-time */
            expiresAt: string;
        };
        ConsoleSession: {
            id: string;
            /** @description The person, or the key that they signed in with. */
            name: string;
            operator: boolean;
            address: string;
            /** Format: date-time */
            createdAt: string;
            /** Format: date-time */
            expiresAt: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    getInfo: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        version: string;
                        organization: components["schemas"]["Organization"];
                        key: {
                            id: string;
                            scopes: string[] | null;
                        };
                        limits: {
                            [key: string]: number;
                        };
                        defaults: {
                            [key: string]: string | number;
                        };
                        /** @description Those that some node offers to your organization. */
                        runtimes: ("qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc")[];
                        /** @description The built-in images that some node has for your organization. */
                        images: string[];
                        /** @description The least that each tier would get. Null while no node serves your organization. */
                        authority: {
                            shared: components["schemas"]["Authority"];
                            dedicated: components["schemas"]["Authority"];
                            hardened: components["schemas"]["Authority"];
                        } | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listSandboxes: {
        parameters: {
            query?: {
                /** @description Without it, those that haven't ended. */
                state?: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
                name?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Sandbox"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createSandbox: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["CreateSandbox"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NewSandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteSandboxes: {
        parameters: {
            query?: {
                /** @description Without it, those that haven't ended. */
                state?: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
                name?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getOrCreateSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["CreateSandbox"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        name: string | null;
                        /** @enum {string} */
                        state: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
                        /** @description Why it was killed or failed, or why it was paused if no call asked for that. */
                        reason?: string;
                        failure?: components["schemas"]["Failure"];
                        image: string;
                        /** @enum {string} */
                        isolation: "shared" | "dedicated" | "hardened";
                        cpu: number;
                        memoryMb: number;
                        diskGb: number;
                        /** @description Which build of its image it has. Null for a built-in one. */
                        imageId: string | null;
                        /**
                         * @description What it runs on.
                         * @enum {string}
                         */
                        runtime: "qemu" | "firecracker" | "cloud-hypervisor" | "gvisor" | "runc";
                        /** @description It has /dev/kvm. */
                        nestedVirtualization: boolean;
                        /** @description Nothing of it is kept once it ends. */
                        ephemeral: boolean;
                        metadata: {
                            [key: string]: string;
                        };
                        egress: {
                            allow: string[] | null;
                        };
                        secrets: {
                            name: string;
                        }[];
                        publicPorts: number[];
                        /** @description Only one made through the E2B compatibility API has this, or a deadline. */
                        allPortsPublic: boolean;
                        /** Format: date-time */
                        deadlineAt: string | null;
                        volumes: {
                            name: string;
                            path: string;
                            readOnly: boolean;
                        }[];
                        lifecycle: {
                            idleTimeoutMs: number | null;
                            /** @enum {string} */
                            onTimeout: "pause" | "kill";
                            autoResume: boolean;
                            maxLifetimeMs: number | null;
                            pausedTtlMs: number | null;
                            checkpointIntervalMs: number | null;
                            failedTtlMs: number;
                        };
                        /** @description Whether its last pause, or the fork or snapshot that it came from, kept memory. */
                        memory: boolean | null;
                        /** @description It is a paused container, whose memory stays on its host and won't outlast that. */
                        frozen: boolean;
                        /** Format: date-time */
                        pausedAt: string | null;
                        /** @description It is paused, and in the store, so it would outlast the loss of its node. */
                        stored: boolean;
                        /**
                         * Format: date-time
                         * @description If its node was lost: the time of the pause that it went back to.
                         */
                        recoveredFrom: string | null;
                        placement: {
                            region?: string;
                            /** @default {} */
                            labels?: {
                                [key: string]: string;
                            };
                            requireKvm?: boolean;
                        } | null;
                        authority: components["schemas"]["Authority"];
                        /** @enum {string|null} */
                        start: "pool" | "snapshot" | "boot" | null;
                        node: string;
                        parentId: string | null;
                        snapshotId: string | null;
                        /** Format: date-time */
                        createdAt: string;
                        /** @description Lasts an hour. Revoke it by the id `first`. */
                        controlUrl?: string;
                        created: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    forkSandbox: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Fork"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["NewSandbox"][];
                        /** @description How long the parent stood still. */
                        stoppedMs: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SandboxDetail"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    patchSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["PatchSandbox"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    pauseSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /**
                     * @description False keeps the disk alone.
                     * @default true
                     */
                    memory?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resumeSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /**
                     * @description False boots from the disk alone, whatever else was kept.
                     * @default true
                     */
                    memory?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revertSandbox: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description A snapshot's id or name. */
                    snapshot: string;
                    /**
                     * @description False boots from the disk alone, whatever else was kept.
                     * @default true
                     */
                    memory?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resizeSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ResizeSandbox"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    recoverSandbox: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description For one whose name has been taken since. */
                    name?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Sandbox"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createSnapshot: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["CreateSnapshot"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Snapshot"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listSnapshots: {
        parameters: {
            query?: {
                sandboxId?: string;
                kind?: "manual" | "checkpoint" | "fork" | "recovery";
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Snapshot"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSnapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                snapshot: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SnapshotDetail"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteSnapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                snapshot: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    patchSnapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                snapshot: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description How many sandboxes of it to keep ready. */
                    poolSize?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Snapshot"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listImages: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Image"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getImage: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Image"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    tagImage: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The image's name now, or NAME@ID. */
                    image: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Image"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteImage: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    publishImage: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    orgId: string;
                    /** @description The image's name now, or NAME@ID. */
                    image: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Image"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    unpublishImage: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listBuilds: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Build"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createBuild: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["CreateBuild"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Build"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    uploadToBuild: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                buildId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getBuild: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                buildId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Build"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    cancelBuild: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                buildId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    followBuild: {
        parameters: {
            query?: {
                /** @description The id of the last event that you have. */
                offset?: number | null;
            };
            header?: never;
            path: {
                buildId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    clearBuildCache: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listVolumes: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Volume"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createVolume: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["CreateVolume"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Volume"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getVolume: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                volume: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["VolumeDetail"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteVolume: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                volume: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignedUrl"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revokeUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                urlId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getGrant: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        sandboxId: string;
                        /** Format: date-time */
                        expiresAt: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rotateSigningKey: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        /** Format: date-time */
                        createdAt: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    exec: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Exec"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ExecResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    execByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Exec"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ExecResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listProcesses: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Process"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startProcess: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["StartProcess"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Process"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listProcessesByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Process"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startProcessByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["StartProcess"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Process"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getProcess: {
        parameters: {
            query?: {
                /** @description Answer only once it has ended. */
                wait?: string;
            };
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Process"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getProcessByControlUrl: {
        parameters: {
            query?: {
                /** @description Answer only once it has ended. */
                wait?: string;
            };
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Process"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamOutput: {
        parameters: {
            query?: {
                offset?: number | null;
                follow?: string;
            };
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamOutputByControlUrl: {
        parameters: {
            query?: {
                offset?: number | null;
                follow?: string;
            };
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeStdin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default  */
                    data?: string;
                    /**
                     * @default utf8
                     * @enum {string}
                     */
                    encoding?: "utf8" | "base64";
                    /** @default false */
                    close?: boolean;
                    /** @description How many bytes earlier writes had. It makes a repeat safe. */
                    offset?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeStdinByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default  */
                    data?: string;
                    /**
                     * @default utf8
                     * @enum {string}
                     */
                    encoding?: "utf8" | "base64";
                    /** @default false */
                    close?: boolean;
                    /** @description How many bytes earlier writes had. It makes a repeat safe. */
                    offset?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    signalProcess: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @enum {string} */
                    signal: "SIGHUP" | "SIGINT" | "SIGQUIT" | "SIGILL" | "SIGTRAP" | "SIGABRT" | "SIGIOT" | "SIGBUS" | "SIGFPE" | "SIGKILL" | "SIGUSR1" | "SIGSEGV" | "SIGUSR2" | "SIGPIPE" | "SIGALRM" | "SIGTERM" | "SIGCHLD" | "SIGSTKFLT" | "SIGCONT" | "SIGSTOP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGXCPU" | "SIGXFSZ" | "SIGVTALRM" | "SIGPROF" | "SIGWINCH" | "SIGIO" | "SIGPOLL" | "SIGPWR" | "SIGSYS";
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    signalProcessByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @enum {string} */
                    signal: "SIGHUP" | "SIGINT" | "SIGQUIT" | "SIGILL" | "SIGTRAP" | "SIGABRT" | "SIGIOT" | "SIGBUS" | "SIGFPE" | "SIGKILL" | "SIGUSR1" | "SIGSEGV" | "SIGUSR2" | "SIGPIPE" | "SIGALRM" | "SIGTERM" | "SIGCHLD" | "SIGSTKFLT" | "SIGCONT" | "SIGSTOP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGXCPU" | "SIGXFSZ" | "SIGVTALRM" | "SIGPROF" | "SIGWINCH" | "SIGIO" | "SIGPOLL" | "SIGPWR" | "SIGSYS";
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resizeTerminal: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    cols: number;
                    rows: number;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resizeTerminalByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    cols: number;
                    rows: number;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    attachTerminal: {
        parameters: {
            query?: {
                offset?: number | null;
            };
            header?: never;
            path: {
                id: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    attachTerminalByControlUrl: {
        parameters: {
            query?: {
                offset?: number | null;
            };
            header?: never;
            path: {
                token: string;
                processId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readFile: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/octet-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeFile: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                mode?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    removeFile: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                recursive?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readFileByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/octet-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeFileByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                mode?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    removeFileByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                recursive?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readArchive: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-tar": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeArchive: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readArchiveByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-tar": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeArchiveByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    mkdir: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    mode?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    mkdirByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    mode?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    chmod: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    mode: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    chmodByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    mode: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    move: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    to: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    moveByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    to: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    symlink: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    to: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    symlinkByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    to: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    statFile: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FileEntry"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    statFileByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FileEntry"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listFiles: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                depth?: number;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileEntry"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listFilesByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                depth?: number;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileEntry"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    watchFiles: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                recursive?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    watchFilesByControlUrl: {
        parameters: {
            query: {
                path: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                recursive?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    searchFiles: {
        parameters: {
            query: {
                path?: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                /** @description Such as `*.ts`, which matches a name at any depth, or `src/**\/*.{ts,tsx}`. */
                glob?: string;
                limit?: number;
                /** @description A regular expression, in RE2's syntax. */
                pattern: string;
                ignoreCase?: boolean | string;
                /** @description The pattern is plain text. */
                literal?: boolean | string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileMatch"][];
                        /** @description It stopped at the limit, or ran out of time, so there may be more. */
                        truncated: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    searchFilesByControlUrl: {
        parameters: {
            query: {
                path?: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                /** @description Such as `*.ts`, which matches a name at any depth, or `src/**\/*.{ts,tsx}`. */
                glob?: string;
                limit?: number;
                /** @description A regular expression, in RE2's syntax. */
                pattern: string;
                ignoreCase?: boolean | string;
                /** @description The pattern is plain text. */
                literal?: boolean | string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileMatch"][];
                        /** @description It stopped at the limit, or ran out of time, so there may be more. */
                        truncated: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    globFiles: {
        parameters: {
            query: {
                path?: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                /** @description Such as `*.ts`, which matches a name at any depth, or `src/**\/*.{ts,tsx}`. */
                glob: string;
                limit?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileEntry"][];
                        /** @description It stopped at the limit, or ran out of time, so there may be more. */
                        truncated: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    globFilesByControlUrl: {
        parameters: {
            query: {
                path?: string;
                /** @description A name or a number, with an optional `:group`. */
                user?: string;
                /** @description Such as `*.ts`, which matches a name at any depth, or `src/**\/*.{ts,tsx}`. */
                glob: string;
                limit?: number;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["FileEntry"][];
                        /** @description It stopped at the limit, or ran out of time, so there may be more. */
                        truncated: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    replaceInFile: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    oldText: string;
                    newText: string;
                    /**
                     * @description Without it, oldText must be in the file only once.
                     * @default false
                     */
                    replaceAll?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    replaceInFileByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    oldText: string;
                    newText: string;
                    /**
                     * @description Without it, oldText must be in the file only once.
                     * @default false
                     */
                    replaceAll?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    runCode: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["RunCode"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CodeResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    runCodeByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["RunCode"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CodeResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listContexts: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["CodeContext"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createContext: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /**
                     * @default python
                     * @enum {string}
                     */
                    language?: "python" | "javascript" | "typescript" | "bash" | "r";
                    cwd?: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default {} */
                    env?: {
                        [key: string]: string;
                    };
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CodeContext"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listContextsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["CodeContext"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createContextByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /**
                     * @default python
                     * @enum {string}
                     */
                    language?: "python" | "javascript" | "typescript" | "bash" | "r";
                    cwd?: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default {} */
                    env?: {
                        [key: string]: string;
                    };
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CodeContext"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    interruptContext: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    interruptContextByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    restartContext: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    restartContextByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteContext: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteContextByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                contextId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitClone: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    url: string;
                    branch?: string;
                    depth?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitCloneByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    url: string;
                    branch?: string;
                    depth?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitStatus: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitStatus"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitStatusByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitStatus"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitAdd: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    files?: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitAddByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    files?: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitCommit: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    message: string;
                    author?: {
                        name: string;
                        email: string;
                    };
                    allowEmpty?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commit: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitCommitByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    message: string;
                    author?: {
                        name: string;
                        email: string;
                    };
                    allowEmpty?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commit: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitBranch: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    create?: string;
                    from?: string;
                    delete?: string;
                    force?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        branches: components["schemas"]["GitBranch"][];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitBranchByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    create?: string;
                    from?: string;
                    delete?: string;
                    force?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        branches: components["schemas"]["GitBranch"][];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitCheckout: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref: string;
                    create?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitCheckoutByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref: string;
                    create?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitLog: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref?: string;
                    files?: string[];
                    /** @default 20 */
                    limit?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commits: components["schemas"]["GitCommit"][];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitLogByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref?: string;
                    files?: string[];
                    /** @default 20 */
                    limit?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commits: components["schemas"]["GitCommit"][];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitDiff: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref?: string;
                    staged?: boolean;
                    files?: string[];
                    /** @description False leaves untracked files out. */
                    untracked?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitDiffByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    ref?: string;
                    staged?: boolean;
                    files?: string[];
                    /** @description False leaves untracked files out. */
                    untracked?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitPull: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    /** @default origin */
                    remote?: string;
                    branch?: string;
                    rebase?: boolean;
                    author?: {
                        name: string;
                        email: string;
                    };
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitPullByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    /** @default origin */
                    remote?: string;
                    branch?: string;
                    rebase?: boolean;
                    author?: {
                        name: string;
                        email: string;
                    };
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitPush: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    /** @default origin */
                    remote?: string;
                    branch?: string;
                    force?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    gitPushByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The working tree. */
                    path: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    /** @default 600000 */
                    timeoutMs?: number;
                    /** @description Given to this one command, for this one remote. */
                    token?: string;
                    /** @default x-access-token */
                    username?: string;
                    /** @default origin */
                    remote?: string;
                    branch?: string;
                    force?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GitOutput"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listPorts: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Port"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listPortsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Port"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    waitForPort: {
        parameters: {
            query?: {
                timeoutMs?: number | null;
            };
            header?: never;
            path: {
                id: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Port"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setPort: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    public: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        port: number;
                        public: boolean;
                        url: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    waitForPortByControlUrl: {
        parameters: {
            query?: {
                timeoutMs?: number | null;
            };
            header?: never;
            path: {
                token: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Port"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    tunnel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    tunnelByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createPreviewUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                    /**
                     * @description If false, its traffic neither wakes the sandbox nor counts as activity.
                     * @default true
                     */
                    wake?: boolean;
                    /** @description The Host that the app sees, in place of the public one. */
                    hostHeader?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        url: string;
                        /** Format: date-time */
                        expiresAt: string;
                        token: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createTcpAddress: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
                port: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TcpAddress"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSshServer: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SshServer"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createSshToken: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SshAccess"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    sshSocket: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    sshSocketByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listSshKeys: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["SshKey"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    addSshKey: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default key */
                    name?: string;
                    /** @description What a `.pub` file has in it. */
                    publicKey: string;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                    /**
                     * Format: date-time
                     * @description Unless given, when the API key that adds it does.
                     */
                    expiresAt?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SshKey"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteSshKey: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                keyId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getScreenSize: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ScreenSize"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resizeScreen: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ScreenSize"];
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getScreenSizeByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ScreenSize"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resizeScreenByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ScreenSize"];
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    takeScreenshot: {
        parameters: {
            query?: {
                format?: "png" | "jpeg";
                region?: string;
                scale?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "image/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    takeScreenshotByControlUrl: {
        parameters: {
            query?: {
                format?: "png" | "jpeg";
                region?: string;
                scale?: number;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "image/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    actOnDesktop: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    actions: components["schemas"]["DesktopAction"][];
                    /**
                     * @description Take one after the last action.
                     * @default false
                     */
                    screenshot?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DesktopActionsResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    actOnDesktopByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    actions: components["schemas"]["DesktopAction"][];
                    /**
                     * @description Take one after the last action.
                     * @default false
                     */
                    screenshot?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DesktopActionsResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readClipboard: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        text: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeClipboard: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    text: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readClipboardByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        text: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    writeClipboardByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    text: string;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listWindows: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["DesktopWindow"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listWindowsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["DesktopWindow"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    focusWindow: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                windowId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    focusWindowByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                windowId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listRecordings: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Recording"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startRecording: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 15 */
                    fps?: number;
                    /** @default 3600000 */
                    maxDurationMs?: number;
                    /** @default 256 */
                    maxSizeMb?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Recording"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listRecordingsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Recording"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startRecordingByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 15 */
                    fps?: number;
                    /** @default 3600000 */
                    maxDurationMs?: number;
                    /** @default 256 */
                    maxSizeMb?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Recording"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    stopRecording: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Recording"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    stopRecordingByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Recording"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    downloadRecording: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "video/mp4": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteRecording: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    downloadRecordingByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "video/mp4": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteRecordingByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                recordingId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAgents: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Agent"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAgentsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Agent"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAgentSessions: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AgentSession"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startAgentSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    agent: string;
                    cwd?: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    model?: string;
                    /**
                     * @description What to do when the agent asks for permission.
                     * @default allow
                     * @enum {string}
                     */
                    permissions?: "allow" | "ask" | "deny";
                    /**
                     * @description Kinds of tool that are allowed in any case.
                     * @default []
                     */
                    allow?: ("read" | "edit" | "delete" | "move" | "search" | "execute" | "think" | "fetch" | "other")[];
                    /**
                     * @description A turn fails if the agent is silent for this long.
                     * @default 900000
                     */
                    stallTimeoutMs?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSession"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAgentSessionsByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AgentSession"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    startAgentSessionByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    agent: string;
                    cwd?: string;
                    /** @description A name or a number, with an optional `:group`. */
                    user?: string;
                    model?: string;
                    /**
                     * @description What to do when the agent asks for permission.
                     * @default allow
                     * @enum {string}
                     */
                    permissions?: "allow" | "ask" | "deny";
                    /**
                     * @description Kinds of tool that are allowed in any case.
                     * @default []
                     */
                    allow?: ("read" | "edit" | "delete" | "move" | "search" | "execute" | "think" | "fetch" | "other")[];
                    /**
                     * @description A turn fails if the agent is silent for this long.
                     * @default 900000
                     */
                    stallTimeoutMs?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSession"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getAgentSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSession"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteAgentSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getAgentSessionByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSession"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteAgentSessionByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    promptAgent: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    text: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentTurn"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    promptAgentByControlUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                token: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    text: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentTurn"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamAgentEvents: {
        parameters: {
            query?: {
                offset?: number | null;
                follow?: string;
            };
            header?: never;
            path: {
                id: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": components["schemas"]["AgentEvent"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamAgentEventsByControlUrl: {
        parameters: {
            query?: {
                offset?: number | null;
                follow?: string;
            };
            header?: never;
            path: {
                token: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": components["schemas"]["AgentEvent"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    answerAgentPermission: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                sessionId: string;
                permissionId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    allow: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    answerAgentPermissionByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                sessionId: string;
                permissionId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    allow: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    cancelAgentTurn: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    cancelAgentTurnByControlUrl: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createDesktopUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                    /**
                     * @description No mouse, keyboard or clipboard, and it wakes nothing.
                     * @default false
                     */
                    viewOnly?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignedUrl"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getDesktopView: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        sandboxId: string;
                        state: string;
                        viewOnly: boolean;
                        /** Format: date-time */
                        expiresAt: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    viewDesktop: {
        parameters: {
            query?: {
                wake?: string;
            };
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createBrowserUrl: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                    /** @description Only clients at these IP addresses, or in these ranges, may use it. */
                    allowFrom?: (string)[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BrowserUrl"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    driveBrowser: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getEgress: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Egress"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setEgress: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Egress"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Egress"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listRefusals: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Refusal"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listSecrets: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Secret"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createSecret: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The header's whole value, such as `Bearer sk-…`. It is never shown again. */
                    value: string;
                    hosts: string[];
                    /** @default Authorization */
                    header?: string;
                    name: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Secret"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSecret: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Secret"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    putSecret: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description The header's whole value, such as `Bearer sk-…`. It is never shown again. */
                    value: string;
                    hosts: string[];
                    /** @default Authorization */
                    header?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Secret"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteSecret: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getUsage: {
        parameters: {
            query?: {
                /** @description Inclusive. Without it, from the start of the ledger. */
                from?: string;
                /** @description Exclusive. Without it, all that has been recorded. */
                to?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                keyId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                /** @description If true, a window that isn't complete yet is refused, and one with no end stops where it is. */
                complete?: string;
                groupBy?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Usage"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getUsageAsAdmin: {
        parameters: {
            query?: {
                /** @description Inclusive. Without it, from the start of the ledger. */
                from?: string;
                /** @description Exclusive. Without it, all that has been recorded. */
                to?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                keyId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                /** @description If true, a window that isn't complete yet is refused, and one with no end stops where it is. */
                complete?: string;
                groupBy?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Usage"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    exportUsage: {
        parameters: {
            query?: {
                /** @description Inclusive. Without it, from the start of the ledger. */
                from?: string;
                /** @description Exclusive. Without it, all that has been recorded. */
                to?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                keyId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                /** @description If true, a window that isn't complete yet is refused, and one with no end stops where it is. */
                complete?: string;
                format?: "csv" | "jsonl" | "focus" | "cloudevents";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    exportUsageAsAdmin: {
        parameters: {
            query?: {
                /** @description Inclusive. Without it, from the start of the ledger. */
                from?: string;
                /** @description Exclusive. Without it, all that has been recorded. */
                to?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                keyId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                /** @description If true, a window that isn't complete yet is refused, and one with no end stops where it is. */
                complete?: string;
                format?: "csv" | "jsonl" | "focus" | "cloudevents";
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listMetrics: {
        parameters: {
            query?: {
                metadata?: {
                    [key: string]: string;
                };
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["SandboxMetrics"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listMetricsAsAdmin: {
        parameters: {
            query?: {
                metadata?: {
                    [key: string]: string;
                };
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["SandboxMetrics"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getMetrics: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Metrics"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getMetricsHistory: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["MetricsSample"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listPlans: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Plan"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listPlansAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Plan"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createPlan: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default plan */
                    name?: string;
                    rates: components["schemas"]["Rates"];
                    /** @description Charged in proportion to the time for which the plan is in effect. */
                    monthlyFee?: string;
                    /** @description Granted for each month, and lost at its end. */
                    includedCredit?: string;
                    /** @description Each goes over the same rate in `rates`. */
                    ratesByRuntime?: {
                        [key: string]: components["schemas"]["Rates"];
                    };
                    /** @description By the image's name. Each goes over the same rate in `rates` and in `ratesByRuntime`. */
                    ratesByImage?: {
                        [key: string]: components["schemas"]["Rates"];
                    };
                    /**
                     * Format: date-time
                     * @description Now, unless given. It can't be before usage that has been recorded.
                     */
                    effectiveFrom?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Plan"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deletePlan: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
                planId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getLedger: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** Format: date-time */
                        reportedThrough: string;
                        nodes: {
                            id: string;
                            /** Format: date-time */
                            reportedThrough: string;
                        }[];
                        unsentToStripe: {
                            id: string;
                            orgId: string;
                            customer: string;
                            /** Format: date-time */
                            from: string;
                            /** Format: date-time */
                            to: string;
                            cost: string;
                            state: string;
                            error: string | null;
                        }[];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getCredits: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Credits"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getCreditsAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Credits"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    grantCredit: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    amount: string;
                    /**
                     * @description The organization sees it, also on its invoices.
                     * @default
                     */
                    note?: string;
                    /**
                     * Format: date-time
                     * @description Without it, never.
                     */
                    expiresAt?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Credit"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    withdrawCredit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
                creditId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listInvoices: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Invoice"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listInvoicesAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Invoice"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getInvoice: {
        parameters: {
            query?: {
                /** @description Split the usage by this label's values. */
                label?: string;
            };
            header?: never;
            path: {
                month: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Invoice"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getInvoiceAsAdmin: {
        parameters: {
            query?: {
                /** @description Split the usage by this label's values. */
                label?: string;
            };
            header?: never;
            path: {
                orgId: string;
                month: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Invoice"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    exportInvoice: {
        parameters: {
            query?: {
                /** @description Split the usage by this label's values. */
                label?: string;
                format?: "csv" | "html";
            };
            header?: never;
            path: {
                month: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    exportInvoiceAsAdmin: {
        parameters: {
            query?: {
                /** @description Split the usage by this label's values. */
                label?: string;
                format?: "csv" | "html";
            };
            header?: never;
            path: {
                orgId: string;
                month: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resendToStripe: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    ids?: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description How many changed. A period that is neither refused nor unknown stays as it is. */
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dismissStripePeriods: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    ids: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description How many changed. A period that is neither refused nor unknown stays as it is. */
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listKeys: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Key"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createKey: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default key */
                    name?: string;
                    /** @description Unless given, those of the key that makes it. */
                    scopes?: ("sandboxes:read" | "sandboxes:write" | "secrets:write" | "usage:read" | "audit:read" | "keys:write" | "limits:write" | "webhooks:write")[];
                    /**
                     * Format: date-time
                     * @description Unless given, when the key that makes it does.
                     */
                    expiresAt?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        orgId: string;
                        name: string;
                        /** @description Null is all of them. */
                        scopes: string[] | null;
                        /** @description The key that made it. */
                        parentId: string | null;
                        /** Format: date-time */
                        expiresAt: string | null;
                        /** Format: date-time */
                        revokedAt: string | null;
                        /** Format: date-time */
                        lastUsedAt: string | null;
                        /** Format: date-time */
                        createdAt: string;
                        /** @description Shown only here. */
                        secret: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listKeysAsAdmin: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Key"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createKeyAsAdmin: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default key */
                    name?: string;
                    /** @description Unless given, those of the key that makes it. */
                    scopes?: ("sandboxes:read" | "sandboxes:write" | "secrets:write" | "usage:read" | "audit:read" | "keys:write" | "limits:write" | "webhooks:write")[];
                    /**
                     * Format: date-time
                     * @description Unless given, when the key that makes it does.
                     */
                    expiresAt?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        orgId: string;
                        name: string;
                        /** @description Null is all of them. */
                        scopes: string[] | null;
                        /** @description The key that made it. */
                        parentId: string | null;
                        /** Format: date-time */
                        expiresAt: string | null;
                        /** Format: date-time */
                        revokedAt: string | null;
                        /** Format: date-time */
                        lastUsedAt: string | null;
                        /** Format: date-time */
                        createdAt: string;
                        /** @description Shown only here. */
                        secret: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revokeKey: {
        parameters: {
            query?: {
                /** @description Also revoke the keys that came from it, and the URLs and SSH keys that any of them made. */
                cascade?: string;
            };
            header?: never;
            path: {
                keyId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revokeKeyAsAdmin: {
        parameters: {
            query?: {
                /** @description Also revoke the keys that came from it, and the URLs and SSH keys that any of them made. */
                cascade?: string;
            };
            header?: never;
            path: {
                orgId: string;
                keyId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listLimits: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Limit"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setLimit: {
        parameters: {
            query: {
                label: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    maxSandboxes?: number | null;
                    maxCpu?: number | null;
                    maxMemoryMb?: number | null;
                    maxDiskGb?: number | null;
                    maxStorageGb?: number | null;
                    maxSpend?: string | null;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Limit"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteLimit: {
        parameters: {
            query: {
                label: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listLimitsAsAdmin: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Limit"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setLimitAsAdmin: {
        parameters: {
            query: {
                label: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    maxSandboxes?: number | null;
                    maxCpu?: number | null;
                    maxMemoryMb?: number | null;
                    maxDiskGb?: number | null;
                    maxStorageGb?: number | null;
                    maxSpend?: string | null;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Limit"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteLimitAsAdmin: {
        parameters: {
            query: {
                label: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getQuota: {
        parameters: {
            query?: {
                label?: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Quota"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getQuotaAsAdmin: {
        parameters: {
            query?: {
                label?: string;
                /** @description Without it, each value of the label that has no limit of its own. */
                value?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Quota"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamEvents: {
        parameters: {
            query?: {
                /** @description The id of the last message that was read, or 0 for all that are kept. Without it, only new ones. */
                after?: number | null;
                follow?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streamEventsAsAdmin: {
        parameters: {
            query?: {
                /** @description The id of the last message that was read, or 0 for all that are kept. Without it, only new ones. */
                after?: number | null;
                follow?: string;
                /** @description An id, or a name, which stands for all that have had it. */
                sandboxId?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listWebhooks: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Webhook"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createWebhook: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** Format: uri */
                    url: string;
                    types?: ("sandbox.created" | "sandbox.paused" | "sandbox.resumed" | "sandbox.reverted" | "sandbox.resized" | "sandbox.recovered" | "sandbox.killed" | "sandbox.failed" | "snapshot.created" | "snapshot.deleted" | "spend_limit.reached" | "spend_limit.warning" | "credit.low" | "credit.exhausted" | "invoice.finalized")[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        url: string;
                        /** @description Null is all of them. */
                        types: string[] | null;
                        pending: number;
                        /** Format: date-time */
                        lastAttemptAt: string | null;
                        lastError: string | null;
                        /** Format: date-time */
                        createdAt: string;
                        /** @description Shown only here. */
                        secret: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listWebhooksAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Webhook"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createWebhookAsAdmin: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** Format: uri */
                    url: string;
                    types?: ("sandbox.created" | "sandbox.paused" | "sandbox.resumed" | "sandbox.reverted" | "sandbox.resized" | "sandbox.recovered" | "sandbox.killed" | "sandbox.failed" | "snapshot.created" | "snapshot.deleted" | "spend_limit.reached" | "spend_limit.warning" | "credit.low" | "credit.exhausted" | "invoice.finalized")[];
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        url: string;
                        /** @description Null is all of them. */
                        types: string[] | null;
                        pending: number;
                        /** Format: date-time */
                        lastAttemptAt: string | null;
                        lastError: string | null;
                        /** Format: date-time */
                        createdAt: string;
                        /** @description Shown only here. */
                        secret: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteWebhook: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteWebhookAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    testWebhook: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        eventId: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    testWebhookAsAdmin: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path: {
                orgId: string;
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        eventId: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resendToWebhook: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** Format: date-time */
                    from?: string;
                    /** Format: date-time */
                    to?: string;
                    eventIds?: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resendToWebhookAsAdmin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
                webhookId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** Format: date-time */
                    from?: string;
                    /** Format: date-time */
                    to?: string;
                    eventIds?: string[];
                };
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAudit: {
        parameters: {
            query?: {
                from?: string;
                to?: string;
                action?: string;
                actorId?: string;
                target?: string;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AuditEntry"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listAuditAsAdmin: {
        parameters: {
            query?: {
                from?: string;
                to?: string;
                action?: string;
                actorId?: string;
                target?: string;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AuditEntry"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listClusterAudit: {
        parameters: {
            query?: {
                from?: string;
                to?: string;
                action?: string;
                actorId?: string;
                target?: string;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AuditEntry"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listOrganizations: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                /** @description List those that have been deleted instead. */
                deleted?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Organization"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createOrganization: {
        parameters: {
            query?: never;
            header?: {
                /** @description A repeat with the same key joins the first request. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 100 */
                    maxSandboxes?: number | null;
                    maxCpu?: number | null;
                    maxMemoryMb?: number | null;
                    maxDiskGb?: number | null;
                    maxStorageGb?: number | null;
                    maxSpend?: string | null;
                    maxRequestsPerMinute?: number | null;
                    maxCreatesPerMinute?: number | null;
                    stripeCustomerId?: string | null;
                    /** @description Usage that has this label goes to the Stripe customer that its value names. */
                    stripeCustomerLabel?: string | null;
                    /** @description Its sandboxes are paused when it has no credit left. */
                    prepaid?: boolean;
                    /** @description The shares of a spend limit, or of its credit, at which an event warns it, such as 0.8. */
                    warnAt?: number[];
                    /** @description Its keys and URLs are refused, and its sandboxes are paused. */
                    suspended?: boolean;
                    /** @description Every sandbox is ephemeral, and nothing new is stored. */
                    zeroRetention?: boolean;
                    name: string;
                    /** @description That of the defaults, or else USD. */
                    currency?: string;
                    /**
                     * @description Whether it gets the default plan and credit.
                     * @default true
                     */
                    withDefaults?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Organization"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getOrganization: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Organization"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deleteOrganization: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Organization"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    patchOrganization: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    maxSandboxes?: number | null;
                    maxCpu?: number | null;
                    maxMemoryMb?: number | null;
                    maxDiskGb?: number | null;
                    maxStorageGb?: number | null;
                    maxSpend?: string | null;
                    maxRequestsPerMinute?: number | null;
                    maxCreatesPerMinute?: number | null;
                    stripeCustomerId?: string | null;
                    /** @description Usage that has this label goes to the Stripe customer that its value names. */
                    stripeCustomerLabel?: string | null;
                    /** @description Its sandboxes are paused when it has no credit left. */
                    prepaid?: boolean;
                    /** @description The shares of a spend limit, or of its credit, at which an event warns it, such as 0.8. */
                    warnAt?: number[];
                    /** @description Its keys and URLs are refused, and its sandboxes are paused. */
                    suspended?: boolean;
                    /** @description Every sandbox is ephemeral, and nothing new is stored. */
                    zeroRetention?: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Organization"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listOrganizationSandboxes: {
        parameters: {
            query?: {
                /** @description Without it, those that haven't ended. */
                state?: "starting" | "running" | "pausing" | "paused" | "resuming" | "unreachable" | "killed" | "failed";
                name?: string;
                /** @description Written as `metadata.KEY=VALUE`. All must match. */
                metadata?: {
                    [key: string]: string;
                };
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                orgId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Sandbox"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getOrganizationDefaults: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OrganizationDefaults"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setOrganizationDefaults: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["OrganizationDefaults"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OrganizationDefaults"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listNodes: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Node"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createJoinToken: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @default 3600000 */
                    ttlMs?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        token: string;
                        url: string;
                        /** Format: date-time */
                        expiresAt: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    joinFleet: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    token: string;
                    secret: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        nodeId: string;
                        tls: {
                            cert: string;
                            key: string;
                            ca: string;
                        };
                        proxyAuthority: {
                            cert: string;
                            key: string;
                        };
                        nats: {
                            urls: string[];
                            jwt: string;
                            seed: string;
                        };
                        storeUrl: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    forgetNode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                nodeId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    drainNode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                nodeId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    draining: boolean;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revokeNode: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                nodeId: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listPools: {
        parameters: {
            query?: {
                /** @description Also those that nodes have from their own `--pool` flags. */
                all?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["Pool"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    setPool: {
        parameters: {
            query?: {
                image?: string;
                isolation?: "shared" | "dedicated" | "hardened";
                cpu?: number;
                memoryMb?: number;
                diskGb?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    min: number;
                    max?: number;
                };
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deletePool: {
        parameters: {
            query?: {
                image?: string;
                isolation?: "shared" | "dedicated" | "hardened";
                cpu?: number;
                memoryMb?: number;
                diskGb?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    encryptStore: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["StoreEncryption"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rotateStoreKeys: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    orgId?: string;
                };
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reseal: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        count: number;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createConsoleLink: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConsoleLink"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    createOperatorLink: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConsoleLink"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSignInMethods: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        oidc: boolean;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    getSession: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        /** @description The person, or the key that they signed in with. */
                        name: string;
                        operator: boolean;
                        address: string;
                        /** Format: date-time */
                        createdAt: string;
                        /** Format: date-time */
                        expiresAt: string;
                        organizations: {
                            id: string;
                            name: string;
                            scopes: string[] | null;
                        }[];
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    signIn: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": {
                    code: string;
                } | {
                    key: string;
                };
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        token: string;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    signOut: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listSessions: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["ConsoleSession"][];
                        nextCursor: string | null;
                    };
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revokeSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                sessionId: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    listenToMcp: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    callMcp: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": unknown;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
}
