CREATE INDEX reviews_by_age ON reviews (activation, status, created_at, id) WHERE due_at <> 0;
CREATE INDEX reviews_by_due ON reviews (activation, due_at) WHERE due_at <> 0;
CREATE INDEX inbox_by_status ON inbox (addressee, status, position, review_id);
CREATE INDEX inbox_by_tool ON inbox (addressee, status, tool, position, review_id);
CREATE INDEX inbox_by_actor ON inbox (addressee, status, actor, position, review_id);
