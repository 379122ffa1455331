FROM scratch
COPY bin/linux/visits /visits
ENTRYPOINT ["/visits"]
