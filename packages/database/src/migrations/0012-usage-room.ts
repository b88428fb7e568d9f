/**
 * For PostgreSQL alone. Every open row is updated each second, along with its neighbours. If its page has room for the new version,
 * none of the table's five indexes is written. Pages that exist stay as they are.
 */
export const USAGE_ROOM = ["alter table usage set (fillfactor = 45)"];
