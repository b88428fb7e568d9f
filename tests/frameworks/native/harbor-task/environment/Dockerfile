FROM kilnbox.local/base
ENV PATH=/app/bin:$PATH
WORKDIR /app
COPY numbers /app/numbers
RUN mkdir bin && ln -s /usr/bin/awk bin/adder
