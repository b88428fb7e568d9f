module kilnbox

go 1.24
